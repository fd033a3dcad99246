/* Throttling of a thread that woke into a stopped queue, on kernels before 6.18. See quota.h. */
#include "quota.h"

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

/* The kernel keeps when the last throttling began, and it ended when the quota was next refilled.
 */
__noinline i64 quota_overlap(u64 task_address, i64 queued_since, i64 now, i64 grown)
{
    if (THROTTLES_TASKS || !HAS_QUOTAS)
        return 0;

    struct task_struct *task = (struct task_struct *)task_address;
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
