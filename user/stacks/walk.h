/* Unwinding one copy of a user stack. */
#pragma once

#include "stacks/process.h"

/* With inlined ones. The copy of the stack usually ends first. */
#define MAX_FRAMES 16384

typedef VEC(const struct frame *) frame_list;

/* Appends the record's user frames, leaf first. Returns whether they reach the entry point. */
bool walk_user_stack(struct process *process, struct stack_pool *pool,
                     const struct stack_record *record, frame_list *frames);
