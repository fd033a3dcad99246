/* The globals, and the small programs that the loader runs to set its clocks and to end an
 * interval. */
#include "core.h"
#include "pidns.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile struct settings settings = {};
struct clocks clocks;
struct shared shared;

/* The loader has just made the scheduler update this CPU's clock. */
SEC("raw_tp")
int read_clocks(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();

    shared.rq_clock = (i64)task->se.cfs_rq->rq->clock;
    shared.ktime = (i64)bpf_ktime_get_ns();
    return 0;
}

SEC("raw_tp")
int meet_loader(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    u32 level = BPF_CORE_READ(pid, level);

    shared.pid_level = level;
    shared.pid_namespace = (u64)BPF_CORE_READ(upid_at(pid, level), ns);
    shared.loader_tid = task->pid;
    return 0;
}

/* In the kernel, so that nothing but an interrupt comes between the time and the new epoch. */
SEC("raw_tp")
int cut(void *context)
{
    clocks.cut_ts = clock_now();
    __sync_fetch_and_add(&clocks.epoch, 1);
    return 0;
}
