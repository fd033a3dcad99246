/*
 * The parts of a runnable thread's open stretch that lie in earlier intervals. Only the switch that
 * closes the stretch tells how much of it was stolen, throttled or truly queued.
 */
#pragma once

#include "store/outbox.h"

struct piece {
    i64 from;
    i64 to;
    enum state state; /* STATE_RUN, _WAIT or _THROTTLED */
    struct draft *draft;
    struct totals *totals; /* in the draft */
};

typedef VEC(struct piece) piece_list;

/*
 * Fills in the pieces of a stretch that began in `began` and ends at `ts`, and empties the list.
 * Their share is taken out of `growth`. Returns the time in them that the thread waited.
 */
i64 pieces_fill(piece_list *pieces, enum state began, i64 ts, struct growth *growth);
