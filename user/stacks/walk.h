/* Unwinding one copy of a user stack. */
#pragma once

#include "stacks/process.h"

/* With inlined ones. The copy of the stack usually ends first. */
#define MAX_FRAMES 16384

/* One step of a walk: a frame, or else a site, whose frames are not looked up yet. */
struct footprint {
    const struct frame *frame;
    struct site *site;
};

typedef VEC(struct footprint) footprint_list;

/* Appends the steps through the record's user stack, leaf first. Returns whether they reach the
 * entry point. */
bool walk_user_stack(struct process *process, struct stack_pool *pool,
                     const struct stack_record *record, footprint_list *footprints);
