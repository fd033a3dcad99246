/* Finding the stack that a running thread has left for another, to which it will return. */
#pragma once

#include "stack_copy.h"

/* The start of Go's descriptor of a goroutine, the same since 1.17. */
struct goroutine {
    u64 low;
    u64 high;
    u64 unused[4];
    u64 thread;
    u64 saved_sp;
};

/* Go's descriptor of a thread begins with its system goroutine. The current one is in either word.
 */
#define GO_CURRENT_FIRST_WORD 23
#define GO_CURRENT_LAST_WORD 24

/* The part of a stack that is in use. */
struct span {
    u64 sp; /* 0: there is none */
    u64 top;
};

INLINE u64 user_word(u64 address)
{
    u64 word;

    read_user(&word, sizeof(word), address, NULL, REACH_CURRENT);
    return word;
}

/* Moves down until it is at vector registers that a signal's frame points to. */
static long seek_vector_state(u32 index, u64 *state)
{
    if (user_word(*state - SIGNAL_STATE_POINTER_BELOW) == *state)
        return 1;
    *state -= VECTOR_STATE_ALIGNMENT;
    return 0;
}

/* The top of the sigaltstack that the thread is on, or 0. */
INLINE u64 signal_stack_top(struct task_struct *task)
{
    const struct task_struct___stack *own = (void *)task;

    return user_sp(task) - own->sas_ss_sp < own->sas_ss_size ? own->sas_ss_sp + own->sas_ss_size
                                                             : 0;
}

INLINE struct span left_for_signal(struct task_struct *task, u64 signal_top)
{
    const long tries = LARGEST_VECTOR_STATE / VECTOR_STATE_ALIGNMENT;
    u64 state = signal_top & -VECTOR_STATE_ALIGNMENT;

    if (bpf_loop(tries, seek_vector_state, &state, 0) == tries)
        return (struct span){0};

    u64 sp = user_word(state - SIGNAL_SP_BELOW);

    return (struct span){sp, stack_top(task, sp, REACH_CURRENT)};
}

/* Go runs its collector and allocator on a thread's system stack, on behalf of a goroutine. */
INLINE struct span left_by_goroutine(struct task_struct *task)
{
    struct goroutine g;

    if (!read_user(&g, sizeof(g), goroutine(task), NULL, REACH_CURRENT) ||
        user_sp(task) - g.low >= g.high - g.low || user_word(g.thread) != goroutine(task))
        return (struct span){0};

    u64 thread = g.thread;

    for (u64 word = GO_CURRENT_FIRST_WORD; word <= GO_CURRENT_LAST_WORD; word++) {
        if (read_user(&g, sizeof(g), user_word(thread + word * sizeof(u64)), NULL, REACH_CURRENT) &&
            g.thread == thread && g.saved_sp - g.low < g.high - g.low)
            return (struct span){g.saved_sp, g.high};
    }
    return (struct span){0};
}

/* Sends the stack of the current thread, and after it the one that it has left, if any. */
INLINE void send_both_stacks(void *context, struct task_struct *task,
                             const struct occasion *occasion)
{
    struct extent inner = {0};
    struct extent outer = {0};
    struct span left = {0};
    struct copy copy;

    if (has_user_stack(task)) {
        u64 top = signal_stack_top(task);

        left = top ? left_for_signal(task, top) : left_by_goroutine(task);
        inner = extent_between(user_sp(task),
                               top ? top : stack_top(task, user_sp(task), REACH_CURRENT));
    }
    if (left.sp) {
        outer = extent_between(left.sp, left.top);
        outer.size = min_i64(outer.size, MAX_STACK_BYTES - inner.size);
    }

    u64 wake = record_begin(&copy.record, context, task, occasion,
                            (struct extent){inner.base, inner.size + outer.size});
    struct stack_record *record = bpf_dynptr_data(&copy.record, 0, sizeof(*record));

    if (!wake || !record) {
        bpf_ringbuf_discard_dynptr(&copy.record, BPF_RB_NO_WAKEUP);
        return;
    }
    record->outer_base = outer.base;
    record->outer_sp = left.sp;
    record->outer_size = outer.size;
    copy_stack(&copy, task, inner, 0, REACH_CURRENT);
    copy_stack(&copy, task, outer, inner.size, REACH_CURRENT);
    bpf_ringbuf_submit_dynptr(&copy.record, wake);
}
