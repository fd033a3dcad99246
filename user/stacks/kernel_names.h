/* Names for the kernel's code, its modules' and its BPF programs', from its own symbol table. */
#pragma once

#include "records/stack.h"

/* The program of stack_names.bpf.c, and where it writes. All zeros knows no names. */
struct kernel_namer {
    int program;
    const char *answer;
};

struct kernel_names {
    struct kernel_namer namer;
    struct stack_pool *pool;
    struct map frames; /* by address */
};

const struct frame *kernel_frame(struct kernel_names *names, u64 address);
