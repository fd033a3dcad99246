/* What one thread did lately, to be asked about any stretch of it afterwards. */
#pragma once

#include "records/event.h"

/* The stretches that one thread keeps. */
#define HISTORY_MAX 32768

struct piece;

struct history {
    struct reading mark; /* the end of the last closed stretch */
    struct reading clocks;
    enum state state; /* since `mark` */
    i64 known_from;

    struct piece *pieces; /* a ring */
    u32 capacity;
    u32 count;
    u32 next;
};

/* Forgets all before `ts`, if there was any. All zeros is a history that has not been started. */
void history_restart(struct history *history, i64 ts, enum state state);

/*
 * Closes the stretch that ends at `ts`, in which the thread's clocks grew as given. The ring grows
 * while `*budget`, a number of stretches, lasts.
 */
void history_add(struct history *history, i64 ts, const struct growth *growth, enum state state,
                 i64 *budget);

/* Adds the time from `from` to `to` to the six totals. False if some of it is forgotten. */
bool history_sum(const struct history *history, i64 from, i64 to, i64 ns[STATE_COUNT]);

void history_free(struct history *history, i64 *budget);
