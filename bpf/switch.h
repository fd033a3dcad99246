/* What the two switch hooks share: the filter, and moving each thread's state over the switch. */
#pragma once

#include "batch.h"
#include "life.h"

/* Clocks of different CPUs, and our anchoring of them, differ by less than this when all is well.
 */
#define CLOCK_NOISE_NS (100 * MICROSECOND)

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

static __noinline __attribute__((unused)) int
rare_reading(struct task_struct *task, struct track *track, struct moment *moment, u32 epoch)
{
    /* A switch was missed, or the life began in the middle of one. */
    if ((track->state == STATE_RUN) != moment->on_cpu) {
        moment->reading.run_ns = (i64)task->se.sum_exec_runtime;
        moment->reading.queued_ns = queued_total(task, moment->reading.ts - clocks.rq_offset);
        if (track->state == STATE_RUN)
            track->state = STATE_SLEEP;
    }
    if (track->mark.ts - moment->reading.ts > CLOCK_NOISE_NS)
        __sync_fetch_and_add(&shared.clamped, 1);
    if (track->epoch != epoch)
        stretch_keep_cut(task, track, moment, epoch);
    return 0;
}

/* Closes a thread's stretch. Of its two totals, only the one that the stretch grew is read. */
INLINE struct stretch close_stretch(struct task_struct *task, struct track *track,
                                    struct reading now, bool on_cpu, u32 epoch)
{
    if (UNLIKELY(track->epoch != epoch || (track->state == STATE_RUN) != on_cpu ||
                 now.ts < track->mark.ts)) {
        struct moment moment = {.reading = now, .on_cpu = on_cpu};

        rare_reading(task, track, &moment, epoch);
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
    struct reading reading = {now, track->mark.run_ns, queued_total(next, rq_clock)};

    return close_stretch(next, track, reading, false, epoch);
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
        quota_mark(prev, track, now);
}

INLINE void enter_cpu(struct track *track)
{
    track->state = STATE_RUN;
    track->quota_marked = false;
}

/* A thread's last switch. */
static __noinline __attribute__((unused)) int bury(struct task_struct *task, struct track *track,
                                                   i64 now)
{
    struct thread *thread = thread_of(task);
    struct cpu *cpu = this_cpu();

    if (!thread || !cpu || !life_claim_end(thread))
        return 0;

    u32 number = bpf_get_smp_processor_id();
    struct thread_message *message =
        settings.timeline ? batch_event(cpu, number, now) : batch_room(cpu, number);

    if (message) {
        life_describe(task, thread, track, message);
        __builtin_memcpy(message->at_end.ns, thread->parked_ns, sizeof(thread->parked_ns));
        message->news = THREAD_EXIT;
        message->ts = now;
        batch_commit(cpu, &message->head, MESSAGE_THREAD, sizeof(*message));
    } else if (!settings.timeline) {
        __sync_fetch_and_add(&shared.lost_threads, 1);
    }
    life_release(thread, track);
    return 0;
}
