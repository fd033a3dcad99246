/* The DWARF expressions that unwind tables use: for PLTs, signal frames and realigned stacks. */
#pragma once

#include <elfutils/libdw.h>

#include "stacks/machine.h"

#define MAX_EXPRESSION_OPS 32

struct expression_scope {
    const struct registers *registers;
    const struct stack_bytes *stack;
    u64 cfa;
};

/*
 * False when it needs what is not known, or is not one of these. `is_address` says whether the
 * result is the place of the value, or the value itself.
 */
bool expression_evaluate(const Dwarf_Op *ops, size_t count, const struct expression_scope *scope,
                         u64 *result, bool *is_address);
