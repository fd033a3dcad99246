/*
 * The part of a thread's queued time that a cgroup's quota took. No tracepoint marks throttling,
 * but each group's queue on each CPU has a clock that runs while it or an ancestor is throttled. A
 * thread notes that clock as it leaves a CPU.
 *
 * Since Linux 6.18 each thread is throttled by itself, on its way back to user space, so it always
 * leaves the CPU flagged. Before, a whole queue stopped: threads that were waiting in it, and
 * threads that woke into it, were held without running.
 */
#pragma once

#include "core.h"

#define HAS_QUOTAS bpf_core_field_exists(((struct cfs_rq *)0)->throttle_count)
#define THROTTLES_TASKS bpf_core_field_exists(((struct task_struct *)0)->throttled)
#define DEEPEST_QUOTA 16

/* How long ago, on the clock that load tracking uses, the queue's last throttling began. */
INLINE i64 throttle_age(struct cfs_rq *queue)
{
    struct rq *rq = BPF_CORE_READ(queue, rq);

    return (i64)(BPF_CORE_READ(rq, clock_pelt) - BPF_CORE_READ(rq, lost_idle_time) -
                 BPF_CORE_READ(queue, throttled_clock_pelt));
}

INLINE i64 throttle_start(struct cfs_rq *queue)
{
    return (i64)BPF_CORE_READ(queue, rq, clock) + clocks.rq_offset - throttle_age(queue);
}

/* Probe reads, because a queue noted long ago may be gone. */
INLINE i64 quota_clock(struct cfs_rq *queue, i64 now)
{
    if (bpf_core_field_exists(queue->throttled_clock_self)) {
        i64 since = (i64)BPF_CORE_READ(queue, throttled_clock_self);

        return (i64)BPF_CORE_READ(queue, throttled_clock_self_time) +
               (since ? now - clocks.rq_offset - since : 0);
    }
    return (i64)BPF_CORE_READ(queue, throttled_clock_pelt_time) +
           (BPF_CORE_READ(queue, throttle_count) ? now - throttle_start(queue) : 0);
}

INLINE bool quota_holds(struct task_struct *task)
{
    if (THROTTLES_TASKS)
        return task->throttled;
    return HAS_QUOTAS && task->se.cfs_rq->throttle_count;
}

/* Whether quota_mark() and quota_taken() have anything to do: false outside throttled groups. */
INLINE bool quota_matters(struct task_struct *task)
{
    if (THROTTLES_TASKS)
        return task->throttled;
    return HAS_QUOTAS && task->se.cfs_rq->throttled_clock_pelt;
}

static __noinline __attribute__((unused)) int quota_mark(struct task_struct *task,
                                                         struct track *track, i64 now)
{
    struct thread *thread = thread_of(task);

    if (thread && HAS_QUOTAS) {
        thread->quota_queue = (u64)task->se.cfs_rq;
        thread->quota_mark = quota_clock(task->se.cfs_rq, now);
        track->quota_marked = true;
    }
    return 0;
}

/* In quota.bpf.c. `grown` is how far the queue's clock has run since the thread left, or -1. */
i64 quota_overlap(u64 task_address, i64 queued_since, i64 now, i64 grown);

static __noinline __attribute__((unused)) i64
quota_taken_slowly(struct task_struct *task, const struct track *track, i64 queued_ns, i64 now)
{
    struct thread *thread = track->quota_marked && HAS_QUOTAS ? thread_of(task) : NULL;
    i64 grown = -1;

    if (thread) {
        grown = quota_clock((struct cfs_rq *)thread->quota_queue, now) - thread->quota_mark;
        if (rest_state(track->state) == STATE_WAIT)
            return grown;
        if (thread->quota_queue != (u64)task->se.cfs_rq)
            grown = -1;
    }
    if (THROTTLES_TASKS || !grown)
        return 0;
    return quota_overlap(address_of(task), now - queued_ns, now, grown);
}

/* `track` is as the thread left its CPU. The result may need clamping to `queued_ns`. */
INLINE i64 quota_taken(struct task_struct *task, const struct track *track, i64 queued_ns, i64 now)
{
    if (LIKELY(!track->quota_marked && (THROTTLES_TASKS || !quota_matters(task))))
        return 0;
    return quota_taken_slowly(task, track, queued_ns, now);
}
