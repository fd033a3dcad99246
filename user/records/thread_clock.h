/* One thread's time, followed through a timeline with the state machine that `stat` uses. */
#pragma once

#include "records/event.h"

struct thread_clock {
    i64 ts;             /* when its open stretch began */
    struct growth owed; /* of its clocks, and not yet covered by stretches */
    enum state state;   /* the one that its open stretch began in; STATE_UNKNOWN with none */
};

/*
 * How a thread's clocks have grown from `from` to `ts`, as far as its state tells. Stolen time, and
 * a quota that took hold of a waiting thread, show only at its next switch.
 */
INLINE struct growth growth_estimate(const struct thread *thread, i64 from, i64 ts)
{
    i64 ns = max_i64(ts - max_i64(from, thread->since), 0);

    switch (thread->state) {
    case STATE_RUN:
        return (struct growth){.run_ns = ns};
    case STATE_WAIT:
        return (struct growth){.queued_ns = ns};
    case STATE_THROTTLED:
        return (struct growth){.queued_ns = ns, .throttled_ns = ns};
    default:
        return (struct growth){0};
    }
}

INLINE void thread_clock_start(struct thread_clock *clock, i64 ts, enum state state)
{
    *clock = (struct thread_clock){.ts = ts, .state = state};
}

/* What is owed has a bound, so that no recording can make it overflow. */
INLINE i64 thread_clock_due(i64 owed, i64 growth)
{
    return clamp_i64(owed + growth, -GROWTH_LIMIT, GROWTH_LIMIT);
}

/* Closes the open stretch, which began in clock->state. */
INLINE struct stretch thread_clock_close(struct thread_clock *clock, i64 ts, struct growth growth)
{
    struct reading mark = {clock->ts};
    struct reading now = {ts, thread_clock_due(clock->owed.run_ns, growth.run_ns),
                          thread_clock_due(clock->owed.queued_ns, growth.queued_ns)};
    struct stretch stretch = account_advance(&mark, &now);

    clock->ts = mark.ts;
    clock->owed.run_ns = now.run_ns - mark.run_ns;
    clock->owed.queued_ns = now.queued_ns - mark.queued_ns;
    return stretch;
}

/* Closes the open stretch, if any, adds its parts to `ns`, and opens one in `state`. */
INLINE void thread_clock_advance(struct thread_clock *clock, i64 ts, struct growth growth,
                                 enum state state, i64 ns[STATE_COUNT])
{
    if (clock->state >= STATE_COUNT) {
        thread_clock_start(clock, ts, state);
        return;
    }

    struct stretch stretch = thread_clock_close(clock, ts, growth);

    account_add(ns, &stretch, clock->state, growth.throttled_ns);
    clock->state = state;
}

/* Closes it where nothing says how its clocks grew: at a gap, or on leaving the selection. */
INLINE void thread_clock_cut(struct thread_clock *clock, const struct thread *thread, i64 ts,
                             i64 ns[STATE_COUNT])
{
    thread_clock_advance(clock, ts, growth_estimate(thread, clock->ts, ts), STATE_UNKNOWN, ns);
}

INLINE struct growth growth_of_prev(const struct switch_event *sw)
{
    return (struct growth){.run_ns = sw->prev_run_ns};
}

INLINE struct growth growth_of_next(const struct switch_event *sw)
{
    return (struct growth){.queued_ns = sw->next_queued_ns, .throttled_ns = sw->next_throttled_ns};
}
