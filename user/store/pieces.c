#include "store/pieces.h"

static i64 share(i64 value, i64 part, i64 whole)
{
    return whole > 0 ? clamp_i64((i64)((__int128)value * part / whole), 0, part) : 0;
}

/* Time in a queue is the end of a stretch. Stolen and throttled time are spread evenly. */
i64 pieces_fill(piece_list *pieces, enum state began, i64 ts, struct growth *growth)
{
    i64 wait_ns = 0;

    vec_for_each (piece, pieces) {
        i64 length = piece->to - piece->from;
        struct stretch stretch = {0};

        if (piece->state == STATE_RUN)
            stretch.run_ns = share(growth->run_ns, length, ts - piece->from);
        else
            stretch.queued_ns = clamp_i64(growth->queued_ns - (ts - piece->to), 0, length);
        stretch.rest_ns = length - stretch.run_ns - stretch.queued_ns;

        i64 throttled_ns = share(growth->throttled_ns, stretch.queued_ns, growth->queued_ns);

        account_add(piece->totals->ns, &stretch, began, throttled_ns);
        wait_ns += stretch_wait(&stretch, began, throttled_ns);
        growth->run_ns -= stretch.run_ns;
        growth->queued_ns -= stretch.queued_ns;
        growth->throttled_ns -= throttled_ns;
        piece->draft->open--;
    }
    vec_free(pieces);
    return wait_ns;
}
