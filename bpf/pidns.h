/* Ids as `ps` shows them beside the loader. */
#pragma once

#include "core.h"

INLINE struct upid *upid_at(struct pid *pid, u32 level)
{
    return (void *)&pid->numbers[0] + (u64)level * bpf_core_type_size(struct upid);
}

/* 0 for a task outside the loader's pid namespace, or one that has been reaped. */
INLINE i32 visible_tid(struct task_struct *task)
{
    if (!shared.pid_level)
        return BPF_CORE_READ(task, pid);

    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid *upid = upid_at(pid, shared.pid_level);

    if (BPF_CORE_READ(pid, level) < shared.pid_level ||
        (u64)BPF_CORE_READ(upid, ns) != shared.pid_namespace)
        return 0;
    return BPF_CORE_READ(upid, nr);
}

INLINE i32 visible_pid(struct task_struct *task)
{
    if (!shared.pid_level)
        return BPF_CORE_READ(task, tgid);
    return visible_tid(BPF_CORE_READ(task, group_leader));
}
