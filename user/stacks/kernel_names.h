/* Names for the kernel's code, from the text of /proc/kallsyms. */
#pragma once

#include "records/stack.h"

struct kernel_names;

/* The file is read when the first name is asked for. */
struct kernel_names *kernel_names_new(struct stack_pool *pool, const char *path);
void kernel_names_free(struct kernel_names *names);

const struct frame *kernel_frame(struct kernel_names *names, u64 address);
