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

/* In quota.bpf.c. Notes the clock of the queue that a thread leaves. */
int quota_mark(struct thread *thread, struct track *track, i64 now);

/*
 * `track` is as the thread left its CPU. The result may need clamping to `queued_ns`, and is 0
 * unless quota_may_have_taken().
 */
i64 quota_taken(const struct thread *thread, const struct track *track, i64 queued_ns, i64 now);

/* Whether a thread may have been held though it left its CPU unmarked. */
INLINE bool quota_stops_queue(struct task_struct *task)
{
    return !THROTTLES_TASKS && quota_matters(task);
}

INLINE bool quota_may_have_taken(struct task_struct *task, const struct track *track)
{
    return track->quota_marked || quota_stops_queue(task);
}
