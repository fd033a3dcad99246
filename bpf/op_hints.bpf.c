/*
 * Tells the loader at once of a process to probe. A JVM can reach its first safepoint 20 ms after
 * its exec, long before the timeline would bring the news.
 */
#include "op.h"

const volatile bool hint_every_program = false;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 65536);
} op_hints SEC(".maps");

/* These run after the core's hooks on the same tracepoints, which decide the selection. */
INLINE int hint(struct task_struct *task, enum hint hint)
{
    if (selected_id(task))
        bpf_ringbuf_output(&op_hints, &(struct op_hint){visible_pid(task), hint},
                           sizeof(struct op_hint), BPF_RB_FORCE_WAKEUP);
    return 0;
}

/* A name as two words, which BPF can compare without a loop. */
union name {
    char text[COMM_SIZE];
    u64 words[2];
};

INLINE bool is_named(const char *name, union name wanted)
{
    union name found = {};

    bpf_probe_read_kernel_str(found.text, sizeof(found.text), name);
    return found.words[0] == wanted.words[0] && found.words[1] == wanted.words[1];
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(hint_exec, struct task_struct *task)
{
    if (is_named(task->comm, (union name){"java"}))
        return hint(task, HINT_JAVA);
    return hint_every_program ? hint(task, HINT_PROGRAM) : 0;
}

SEC("tp_btf/task_rename")
int BPF_PROG(hint_rename, struct task_struct *task, const char *name)
{
    return is_named(name, (union name){"VM Thread"}) ? hint(task, HINT_JVM) : 0;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(hint_fork, struct task_struct *task)
{
    return task->pid == task->tgid ? hint(task, HINT_PROGRAM) : 0;
}

/* The first probes must be in place before the timeline has told of any thread. */
SEC("iter/task")
int list_selected(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct op_thread thread = {};

    if (!task || !selected_id(task))
        return 0;
    thread.pid = visible_pid(task);
    bpf_probe_read_kernel_str(thread.comm, sizeof(thread.comm), task->comm);
    bpf_seq_write(context->meta->seq, &thread, sizeof(thread));
    return 0;
}
