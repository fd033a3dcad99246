/* One thread's time, followed through a timeline with the state machine that `stat` uses. */
#pragma once

#include "store/format.h"
#include "store/trail.h"

struct thread_clock {
    struct reading mark;
    struct reading now;
    enum state state; /* the one that its open stretch began in; STATE_UNKNOWN with none */
};

INLINE void thread_clock_start(struct thread_clock *clock, i64 ts, enum state state)
{
    *clock = (struct thread_clock){.mark.ts = ts, .now.ts = ts, .state = state};
}

/* What is owed has a bound, so that no recording can make a clock overflow. */
INLINE i64 grown(i64 clock, i64 mark, i64 growth)
{
    return mark + clamp_i64(clock - mark + growth, -GROWTH_LIMIT, GROWTH_LIMIT);
}

/* Closes the open stretch, if any, adds its parts to `ns`, and opens one in `state`. */
INLINE void thread_clock_advance(struct thread_clock *clock, i64 ts, struct growth growth,
                                 enum state state, i64 ns[STATE_COUNT])
{
    if (clock->state >= STATE_COUNT) {
        thread_clock_start(clock, ts, state);
        return;
    }
    clock->now.ts = ts;
    clock->now.run_ns = grown(clock->now.run_ns, clock->mark.run_ns, growth.run_ns);
    clock->now.queued_ns = grown(clock->now.queued_ns, clock->mark.queued_ns, growth.queued_ns);
    struct stretch stretch = account_advance(&clock->mark, &clock->now);
    account_add(ns, &stretch, clock->state, growth.throttled_ns);
    clock->state = state;
}

/* Closes it where nothing says how its clocks grew: at a gap, or on leaving the selection. */
INLINE void thread_clock_cut(struct thread_clock *clock, const struct thread *thread, i64 ts,
                             i64 ns[STATE_COUNT])
{
    thread_clock_advance(clock, ts, growth_estimate(thread, clock->mark.ts, ts), STATE_UNKNOWN, ns);
}

INLINE struct growth growth_of_prev(const struct switch_event *sw)
{
    return (struct growth){.run_ns = sw->prev_run_ns};
}

INLINE struct growth growth_of_next(const struct switch_event *sw)
{
    return (struct growth){.queued_ns = sw->next_queued_ns, .throttled_ns = sw->next_throttled_ns};
}
