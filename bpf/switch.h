/* What the two switch hooks share: the filter, and moving each thread's state over the switch. */
#pragma once

#include "batch.h"
#include "life.h"

/* Bits for the two threads of a switch. */
enum {
    SIDE_PREV = 1,
    SIDE_NEXT = 2,
};

/* The sides that the bitmap does not rule out. */
INLINE u32 filter_sides(u32 prev_tid, u32 next_tid)
{
    if (!settings.filtering)
        return SIDE_PREV | SIDE_NEXT;

    struct bitmap *bitmap = bpf_map_lookup_elem(&bitmaps, &(u32){0});
    u32 indexes = reverse_halves(prev_tid << 16 | (u16)next_tid);

    if (!bitmap)
        return 0;
    return bitmap_test(bitmap, indexes >> 16) * SIDE_PREV |
           bitmap_test(bitmap, indexes) * SIDE_NEXT;
}

/* Confirms the bitmap's answer. In a timeline, a thread that is not watched has a track too. */
INLINE struct track *confirm(struct task_struct *task)
{
    struct track *track = task->pid ? track_of(task) : NULL;

    if (settings.filtering && UNLIKELY(!track || !track->watched))
        bit_tidy(task->pid);
    return track;
}

/* Closes a thread's stretch. Of its two totals, only the one that the stretch grew is read. */
INLINE struct stretch close_stretch(struct task_struct *task, struct track *track,
                                    struct reading now, bool on_cpu, u32 epoch)
{
    if (UNLIKELY(track->epoch != epoch || (track->state == STATE_RUN) != on_cpu ||
                 now.ts < track->mark.ts)) {
        struct moment moment = {.reading = now, .on_cpu = on_cpu};

        stretch_prepare(thread_of(task), track, &moment, epoch);
        now = moment.reading;
    }
    return account_advance(&track->mark, &now);
}

INLINE struct stretch close_run(struct task_struct *prev, struct track *track, i64 now, u32 epoch)
{
    struct reading reading = {now, (i64)prev->se.sum_exec_runtime, track->mark.queued_ns};

    return close_stretch(prev, track, reading, true, epoch);
}

INLINE struct stretch close_off(struct task_struct *next, struct track *track, i64 now,
                                i64 rq_clock, u32 epoch)
{
    i64 queued = queued_total(next->sched_info.run_delay, next->sched_info.last_queued, rq_clock);
    struct reading reading = {now, track->mark.run_ns, queued};

    return close_stretch(next, track, reading, false, epoch);
}

INLINE i64 throttled_part(struct task_struct *next, const struct track *track,
                          const struct stretch *stretch, i64 now)
{
    if (LIKELY(!quota_may_have_taken(next, track)))
        return 0;
    return clamp_i64(quota_taken(thread_of(next), track, stretch->queued_ns, now), 0,
                     stretch->queued_ns);
}

/* Older kernels pass the state that a thread asked for even when a signal kept it runnable. */
INLINE enum state leaving_state(struct task_struct *prev, bool preempt, u32 prev_state)
{
    if (preempt || !prev_state || !prev->__state)
        return quota_holds(prev) ? STATE_THROTTLED : STATE_WAIT;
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
