/* What the two switch hooks share: the filter, and moving each thread's state over the switch. */
#pragma once

#include "batch.h"
#include "life.h"

/* Bits for the two threads of a switch. */
enum {
    SIDE_PREV = 1,
    SIDE_NEXT = 2,
};

/* The tracepoint's arguments are preempt, prev, next and prev_state. */
#define PREV(arguments) ((struct task_struct *)(arguments)[1])
#define NEXT(arguments) ((struct task_struct *)(arguments)[2])

/* The sides that the bitmap does not rule out. */
INLINE u32 filter_sides(const u64 *arguments)
{
    /* First, so that nothing else has to be kept across the look-up. */
    struct bitmap *bitmap = bpf_map_lookup_elem(&bitmaps, &(u32){0});

    if (UNLIKELY(!bitmap))
        return 0;

    u32 indexes = reverse_bits((u32)NEXT(arguments)->pid << 16 | (u16)PREV(arguments)->pid);

    return bitmap_test(bitmap, indexes >> 16) * SIDE_PREV |
           bitmap_test(bitmap, indexes) * SIDE_NEXT;
}

/* Confirms the bitmap's answer. In a timeline, a thread that is not watched has a track too. */
INLINE struct track *confirm(struct task_struct *task)
{
    struct track *track = track_of(task);

    if (settings.filtering && UNLIKELY(!track || !track->watched))
        bit_tidy(task->pid);
    return track;
}

/* The readings of a switch's two threads. Of each, only the total that has just grown is read. */
INLINE struct moment moment_leaving(struct task_struct *prev, const struct track *track, i64 now)
{
    return (struct moment){{now, (i64)prev->se.sum_exec_runtime, track->mark.queued_ns}, true};
}

INLINE struct moment moment_arriving(struct task_struct *next, const struct track *track, i64 now,
                                     i64 rq_clock)
{
    i64 queued = queued_total(next->sched_info.run_delay, next->sched_info.last_queued, rq_clock);

    return (struct moment){{now, track->mark.run_ns, queued}, false};
}

/*
 * For a thread that leaves a CPU which we did not see it get: the kernel skips a hook that would
 * recurse, and some leave out certain switches. It knows when the thread arrived all the same.
 */
INLINE bool moment_missed(const struct track *track, struct moment *moment)
{
    struct task_struct *task = track_task(track);
    i64 arrived = (i64)BPF_CORE_READ(task, sched_info.last_arrival) + clocks.rq_offset;

    *moment = (struct moment){
        {arrived, track->mark.run_ns, (i64)BPF_CORE_READ(task, sched_info.run_delay)}, false};
    return track->state != STATE_RUN && arrived > track->mark.ts;
}

/* Counts are the growth of the kernel's own, so they match it even across a missed switch. */
INLINE u32 growth(u32 *seen, u32 total)
{
    u32 grown = total - *seen;

    *seen = total;
    return grown;
}

/* Whether a stretch can be closed with no call of stretch_prepare(). */
INLINE bool is_routine(const struct track *track, const struct moment *moment, u32 epoch)
{
    return LIKELY(track->epoch == epoch) && LIKELY((track->state == STATE_RUN) == moment->on_cpu) &&
           LIKELY(moment->reading.ts >= track->mark.ts);
}

INLINE i64 throttled_part(const struct thread *thread, const struct track *track,
                          const struct stretch *stretch)
{
    return clamp_i64(quota_taken(thread, track, stretch->queued_ns, track->mark.ts), 0,
                     stretch->queued_ns);
}

/* Older kernels pass the state that a thread asked for even when a signal kept it runnable. */
INLINE enum state leaving_state(struct task_struct *prev, bool preempt, u32 prev_state, bool held)
{
    if (UNLIKELY(preempt) || UNLIKELY(!prev_state) || UNLIKELY(!prev->__state))
        return held ? STATE_THROTTLED : STATE_WAIT;
    return state_from_bits(prev_state);
}

INLINE void leave_cpu(struct task_struct *prev, struct track *track, enum state state, i64 now)
{
    track->state = state;
    if (UNLIKELY(quota_matters(prev)))
        quota_mark(thread_of(prev), track, now);
}

INLINE void enter_cpu(struct track *track)
{
    track->state = STATE_RUN;
    track->quota_marked = false;
}
