#include "views/stalls/history.h"

static i64 idle_until(const struct slice *slice, i64 ts)
{
    return slice->idle_before_ns + (slice->kind == SLICE_IDLE ? max_i64(ts - slice->ts, 0) : 0);
}

struct slice *history_begin(struct history *history, i64 ts, enum slice_kind kind)
{
    i64 idle_ns = history->count ? idle_until(history_last(history), ts) : 0;

    if (!history->ring)
        history->ring = xcalloc(HISTORY_SIZE, sizeof(struct slice));

    struct slice *slice = history_at(history, history->count++);

    *slice = (struct slice){.ts = ts, .idle_before_ns = idle_ns, .kind = kind};
    return slice;
}

/* Most waits are short, so the search widens from the newest slice before it halves. */
u64 history_find(const struct history *history, i64 ts)
{
    u64 oldest = history->count > HISTORY_SIZE ? history->count - HISTORY_SIZE : 0;
    u64 after = history->count;
    u64 found = after - 1;

    for (u64 step = 1; found > oldest && history_at(history, found)->ts > ts; step *= 2) {
        after = found;
        found = found - oldest > step ? found - step : oldest;
    }
    while (after - found > 1) {
        u64 middle = found + (after - found) / 2;

        if (history_at(history, middle)->ts > ts)
            after = middle;
        else
            found = middle;
    }
    return found;
}

i64 history_idle(const struct history *history, i64 from, i64 to)
{
    if (from >= to)
        return 0;
    return idle_until(history_at(history, history_find(history, to)), to) -
           idle_until(history_at(history, history_find(history, from)), from);
}

i64 history_throttling(const struct history *history, i64 from, i64 to)
{
    for (u64 i = history_find(history, from); i < history->count; i++) {
        const struct slice *slice = history_at(history, i);

        if (slice->after_throttling && slice->ts >= from && slice->ts <= to)
            return slice->ts;
    }
    return UNMEASURED;
}
