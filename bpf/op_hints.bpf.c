/*
 * Tells the loader at once of a process to probe. A JVM can reach its first safepoint 20 ms after
 * its exec, long before the timeline would bring the news.
 */
#include "op_messages.h"
#include "pidns.h"
#include "stack.h"

const volatile bool hint_every_program = false;

u64 hint_losses;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 256 * 1024);
} op_hints SEC(".maps");

/* The pages of code in each process. One that drops out costs a needless hint. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 16384);
    __type(key, i32);
    __type(value, u64);
} code_sizes SEC(".maps");

INLINE int hint(struct task_struct *task, enum hint kind)
{
    struct op_hint hint = {.ts = clock_now(), .hint = kind};

    hint.pid = visible_pid(task);
    hint.parent = visible_pid(bpf_get_current_task_btf());
    hint.start_stack = task->mm->start_stack;
    hint.end_code = task->mm->end_code;
    if (bpf_ringbuf_output(&op_hints, &hint, sizeof(hint), BPF_RB_FORCE_WAKEUP))
        __sync_fetch_and_add(&hint_losses, 1);
    return 0;
}

/* Returns whether the process has more code than at the last call. */
INLINE bool measure_code(struct task_struct *task)
{
    if (!hint_every_program)
        return false;

    i32 pid = task->tgid;
    u64 size = task->mm->exec_vm;
    u64 *known = bpf_map_lookup_elem(&code_sizes, &pid);
    bool grown = !known || size > *known;

    if (known)
        *known = size;
    else
        bpf_map_update_elem(&code_sizes, &pid, &size, BPF_ANY);
    return grown;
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

/* These run after the core's hooks on the same tracepoints, which decide the selection. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(hint_exec, struct task_struct *task)
{
    if (!selected_id(task))
        return 0;
    measure_code(task);
    if (is_named(task->comm, (union name){"java"}))
        return hint(task, HINT_JAVA);
    return hint_every_program ? hint(task, HINT_EXEC) : 0;
}

SEC("tp_btf/task_rename")
int BPF_PROG(hint_rename, struct task_struct *task, const char *name)
{
    return is_named(name, (union name){"VM Thread"}) && selected_id(task) ? hint(task, HINT_JVM)
                                                                          : 0;
}

/* Probes belong to an address space, so a thread or a child of vfork() has its creator's. */
SEC("tp_btf/task_newtask")
int BPF_PROG(hint_fork, struct task_struct *task)
{
    if ((u64)task->mm == (u64)bpf_get_current_task_btf()->mm || !selected_id(task))
        return 0;
    measure_code(task);
    return hint(task, HINT_FORK);
}

/* No tracepoint marks a new mapping, but each is made under this lock. */
SEC("tp_btf/mmap_lock_released")
int BPF_PROG(hint_code, struct mm_struct *mm)
{
    struct task_struct *task = bpf_get_current_task_btf();

    if ((u64)mm != (u64)task->mm || !selected_id(task) ||
        BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
        return 0;
    return measure_code(task) ? hint(task, HINT_CODE) : 0;
}

/* The first probes must be in place before the timeline has told of any thread. */
SEC("iter/task")
int list_selected(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct op_thread thread = {};

    if (!task || !selected_id(task))
        return 0;
    measure_code(task);
    thread.pid = visible_pid(task);
    bpf_probe_read_kernel_str(thread.comm, sizeof(thread.comm), task->comm);
    bpf_seq_write(context->meta->seq, &thread, sizeof(thread));
    return 0;
}
