#include "quota.h"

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

/* The quota behind the last throttling of a task's queue: it stamps all queues below it alike. */
INLINE struct cfs_bandwidth *binding_quota(struct task_struct *task, u64 stamp)
{
    struct sched_entity *entity = &task->se;
    struct task_group *group = NULL;

    for (int depth = 0; depth < DEEPEST_QUOTA && entity; depth++) {
        struct cfs_rq *queue = BPF_CORE_READ(entity, cfs_rq);

        if (BPF_CORE_READ(queue, throttled_clock_pelt) != stamp)
            break;
        if (BPF_CORE_READ(queue, runtime_enabled))
            group = BPF_CORE_READ(queue, tg);
        entity = BPF_CORE_READ(entity, parent);
    }
    return group ? &group->cfs_bandwidth : NULL;
}

/*
 * For a thread that woke into a stopped queue. The kernel keeps when the last throttling began, and
 * it ended when the quota was next refilled. `grown` is how far the queue's clock has run since the
 * thread left, or -1.
 */
INLINE i64 overlap(struct task_struct *task, i64 queued_since, i64 now, i64 grown)
{
    struct cfs_rq *queue = BPF_CORE_READ(task, se.cfs_rq);
    i64 start = throttle_start(queue);
    i64 from = max_i64(start, queued_since);

    if (BPF_CORE_READ(queue, throttle_count))
        return now - from;

    struct cfs_bandwidth *quota = binding_quota(task, BPF_CORE_READ(queue, throttled_clock_pelt));

    if (!quota)
        return 0;

    i64 period = BPF_CORE_READ(quota, period);
    i64 refill = BPF_CORE_READ(quota, period_timer._softexpires) + clocks.ktime_offset;

    if (refill > now)
        refill -= period;
    /* Time that other CPUs hand back can end it before the refill. */
    if (grown >= 0)
        return (refill > start ? min_i64(refill, start + grown) : start + grown) - from;
    return start >= refill - period || start >= queued_since ? refill - from : 0;
}

__noinline int quota_mark(struct thread *thread, struct track *track, i64 now)
{
    if (!thread || !track || !HAS_QUOTAS)
        return 0;

    struct cfs_rq *queue = BPF_CORE_READ(track_task(track), se.cfs_rq);

    thread->quota_queue = (u64)queue;
    thread->quota_mark = quota_clock(queue, now);
    track->quota_marked = true;
    return 0;
}

__noinline i64 quota_taken(const struct thread *thread, const struct track *track, i64 queued_ns,
                           i64 now)
{
    if (!thread || !track || !HAS_QUOTAS)
        return 0;

    struct cfs_rq *queue = BPF_CORE_READ(track_task(track), se.cfs_rq);
    i64 grown = -1;

    if (track->quota_marked) {
        grown = quota_clock((struct cfs_rq *)thread->quota_queue, now) - thread->quota_mark;
        if (rest_state(track->state) == STATE_WAIT)
            return grown;
        if (thread->quota_queue != (u64)queue)
            grown = -1;
    }
    if (THROTTLES_TASKS || !grown || !BPF_CORE_READ(queue, throttled_clock_pelt))
        return 0;
    return overlap(track_task(track), now - queued_ns, now, grown);
}
