/* Where x86-64 keeps what copying a stack needs. */
#pragma once

#include "core.h"
#include "stack.h"

#define PAGE_BYTES 4096

/* Below the stack pointer, and still in use: unwind tables refer to it. */
#define RED_ZONE 128

INLINE struct pt_regs *user_registers(struct task_struct *task)
{
    return (struct pt_regs *)bpf_task_pt_regs(task); // NOLINT(performance-no-int-to-ptr)
}

INLINE u64 user_sp(struct task_struct *task)
{
    return user_registers(task)->sp;
}

INLINE u64 thread_pointer(struct task_struct *task)
{
    return ((struct task_struct___stack *)task)->thread.fsbase;
}

/* The running goroutine, if this is Go. */
INLINE u64 goroutine(struct task_struct *task)
{
    return user_registers(task)->r14;
}

/*
 * The kernel's frame for a signal lies below the saved vector registers. Those are aligned, and of
 * a size that depends on the processor. These offsets are from their start.
 */
#define VECTOR_STATE_ALIGNMENT 64
#define LARGEST_VECTOR_STATE (12 << 10)
#define SIGNAL_SP_BELOW 288
#define SIGNAL_STATE_POINTER_BELOW 224

/* The arguments of a task that is in mmap(). */
INLINE u64 mmap_protection(struct task_struct *task)
{
    return user_registers(task)->dx;
}

INLINE u64 mmap_flags(struct task_struct *task)
{
    return user_registers(task)->r10;
}
