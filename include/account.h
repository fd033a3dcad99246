/*
 * The thread state machine. The switch hook and the replay of a recording both run this code.
 *
 * It is driven by totals that only grow, not by pairs of events, so a switch that it never hears
 * of costs detail but no run or wait time.
 */
#pragma once

#include "types.h"

/* The six ways to spend time. A thread is never in STATE_STOLEN: that is a part of running. */
enum state {
    STATE_RUN,
    STATE_STOLEN,
    STATE_WAIT,
    STATE_THROTTLED,
    STATE_SLEEP,
    STATE_BLOCKED,
    STATE_COUNT,
    STATE_DEAD = STATE_COUNT,
    STATE_UNKNOWN,
};

/* What ended a sleep. */
enum wake_context {
    WAKE_BY_THREAD,
    WAKE_BY_SOFTIRQ,
    WAKE_BY_IRQ,
};

/* A thread's clocks at one moment. */
struct reading {
    i64 ts;
    i64 run_ns;    /* all the CPU time that it has been charged */
    i64 queued_ns; /* all its time runnable but not running, throttled or not */
};

/* The time between two readings. The three parts add up to it exactly. */
struct stretch {
    i64 run_ns;
    i64 queued_ns;
    i64 rest_ns; /* belongs to the state that the stretch began in: see rest_state() */
};

/* clamp_i64() from 0, in one comparison for a value that needs none. `limit` is not negative. */
INLINE i64 within(i64 value, i64 limit)
{
    return LIKELY((u64)value <= (u64)limit) ? value : limit & ~(value >> 63);
}

/*
 * Moves `mark` up to `now` and says how the time between was spent. The clocks behind a reading
 * disagree by microseconds, so a total may have grown by more than the time that passed. The
 * excess stays owed, and the next stretch with room pays it.
 */
INLINE struct stretch account_advance(struct reading *mark, const struct reading *now)
{
    i64 elapsed = now->ts >= mark->ts ? now->ts - mark->ts : 0;
    i64 run = within(now->run_ns - mark->run_ns, elapsed);
    i64 queued = within(now->queued_ns - mark->queued_ns, elapsed - run);

    mark->ts += elapsed;
    mark->run_ns += run;
    mark->queued_ns += queued;
    return (struct stretch){run, queued, elapsed - run - queued};
}

/* Where the time goes that the kernel counted as neither running nor queued. */
INLINE enum state rest_state(enum state began)
{
    /*
     * A hex digit for each state, from the right: a table that costs neither a load nor a branch.
     */
    return 0x22542211 >> began % 8 * 4 & 7;
}

/* Adds a stretch to six totals. `throttled_ns` is the part of its queued time that a quota took. */
INLINE void account_add(i64 ns[STATE_COUNT], const struct stretch *stretch, enum state began,
                        i64 throttled_ns)
{
    i64 throttled = clamp_i64(throttled_ns, 0, stretch->queued_ns);
    u64 rest = rest_state(began);

    if (!__builtin_constant_p(rest))
        PIN(rest);
    if (UNLIKELY(rest >= STATE_COUNT))
        return;
    ns[STATE_RUN] += stretch->run_ns;
    ns[STATE_WAIT] += stretch->queued_ns - throttled;
    ns[STATE_THROTTLED] += throttled;
    ns[rest] += stretch->rest_ns;
}

/* The wait that a stretch off the CPU ended with: runnable, and not held by a quota. */
INLINE i64 stretch_wait(const struct stretch *stretch, enum state began, i64 throttled_ns)
{
    i64 wait = stretch->queued_ns - clamp_i64(throttled_ns, 0, stretch->queued_ns);

    return rest_state(began) == STATE_WAIT ? wait + stretch->rest_ns : wait;
}
