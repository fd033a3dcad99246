/* The kernel types that only the stack programs read. */
#pragma once

#include "kernel.h"

#define PF_IO_WORKER 0x10
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* The context of a perf_event program is a fixed interface, and is not relocated. */
struct bpf_perf_event_data {
    u64 regs[21];
    u64 sample_period;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct mm_struct {
    unsigned long exec_vm;
    unsigned long end_code;
    unsigned long start_stack;
};

struct thread_struct {
    unsigned long fsbase;
};

struct task_struct___stack {
    u64 self_exec_id;
    struct thread_struct thread;
};

struct pt_regs {
    unsigned long r14;
    unsigned long r10;
    unsigned long dx;
    unsigned long sp;
};

#pragma clang attribute pop
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
