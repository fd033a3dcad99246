/* The DWARF expressions that unwind tables use: for PLTs, signal frames and realigned stacks. */
#pragma once

#include "stacks/machine.h"

struct expression_scope {
    const struct registers *registers;
    const struct stack_bytes *stack;
};

/* It begins with `first`, unless that is NULL. False when it needs what is not known, or branches.
 */
bool expression_evaluate(const u8 *code, size_t size, const struct expression_scope *scope,
                         const u64 *first, u64 *result);
