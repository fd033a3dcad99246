/* Reading a thread's clocks, and the stretch that it has not closed with a switch yet. */
#pragma once

#include "quota.h"

/* The kernel adds a wait to run_delay only when it ends, which is after the switch tracepoint. */
INLINE i64 queued_total(u64 run_delay, u64 last_queued, i64 rq_clock)
{
    return (i64)run_delay + (LIKELY(last_queued) ? rq_clock - (i64)last_queued : 0);
}

/* A reading, and whether the thread was on a CPU up to it. */
struct moment {
    struct reading reading;
    bool on_cpu;
};

/* Reads a track's thread, whatever it is doing. */
int moment_read(const struct track *track, i64 now, struct moment *moment);

/*
 * What a thread had spent from its mark up to `ts`, with what is parked. `moment` was read then or
 * later. It changes nothing but `open`.
 */
int stretch_until(const struct thread *thread, const struct track *track,
                  const struct moment *moment, i64 ts, struct open_stretch *open);

/*
 * For a switch that is not routine: the thread's first of an interval, one that does not follow
 * from its state, or one dated before its mark. It may correct the moment.
 */
int stretch_prepare(struct thread *thread, struct track *track, struct moment *moment, u32 epoch);
