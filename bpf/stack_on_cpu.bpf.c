/* The stacks of running threads, and the hook that notices libraries being loaded. */
#include "stack_listing.h"
#include "stack_outer.h"

#define PROT_EXEC 0x4
#define MAP_SHARED 0x1
#define MAP_ANONYMOUS 0x20

u64 stacks_lost;
u64 stack_opaque_zero;
i64 stack_mmaps_since;
const volatile u32 stack_wake_bytes = 0;

/* Returning 0 keeps perf from writing a sample of its own. */
SEC("perf_event")
int stack_sample(struct bpf_perf_event_data *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct occasion occasion = {.thread = selected_id(task), .state = STATE_RUN};

    if (!occasion.thread)
        return 0;
    occasion.ts = clock_now();
    occasion.weight = (i64)context->sample_period;
    send_listing(task, &occasion);
    send_both_stacks(context, task, &occasion);
    return 0;
}

/* The size of a process's code does not show one library giving way to another just as large. */
SEC("tp_btf/vm_unmapped_area")
int stack_note_mmap(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    bool may_be_code =
        (mmap_protection(task) & PROT_EXEC) || !(mmap_flags(task) & (MAP_SHARED | MAP_ANONYMOUS));
    struct process_cell *cell = may_be_code ? cell_of(task) : NULL;

    if (cell)
        cell->mapped_ns = bpf_ktime_get_ns();
    return 0;
}

/* Runs after the timeline's own hook, so that the sample follows the wake-up. */
SEC("tp_btf/sched_waking")
int BPF_PROG(stack_waker, struct task_struct *woken)
{
    struct track *track = may_be_watched(woken->pid) ? track_of(woken) : NULL;
    struct task_struct *task = bpf_get_current_task_btf();
    struct occasion occasion = {.state = STATE_RUN, .flags = RECORD_WAKER};

    if (!track || !track->selected || track->state == STATE_RUN)
        return 0;
    occasion.ts = clock_now();
    if (occasion.ts - track->mark.ts < LONG_STRETCH_NS ||
        preempt_count(task) & (SERVING_SOFTIRQ | HARDIRQ_OR_NMI))
        return 0;
    occasion.thread = selected_id(task);
    if (occasion.thread)
        send_stack(ctx, task, &occasion, stack_extent(task, REACH_CURRENT));
    return 0;
}
