/*
 * From the footprints of a walk to a stack with names. Symbols and DWARF cost far more than
 * unwinding, so where nothing is shown before the end, that can wait until nothing is measured.
 */
#pragma once

#include "stacks/walk.h"

/* All zeros but for the pool is empty, and names at once. */
struct naming {
    struct stack_pool *pool;
    bool postponing; /* the modules of all footprints must stay open while this is set */
    size_t postponed_bytes;
    struct map trails;    /* the distinct lists of footprints that wait */
    struct map postponed; /* by the address of a trail, plus 1 if it is cut */
    VEC(const struct frame *) frames;
};

/* The stack, or one that stands in for it. */
const struct stack *naming_stack(struct naming *naming, const footprint_list *footprints, bool cut);

/* Names all that was postponed, and from here on everything at once. */
void naming_catch_up(struct naming *naming);

/* The stack that a stand-in is for, which takes catching up. Any other is its own. */
const struct stack *naming_redeem(struct naming *naming, const struct stack *stack);

void naming_free(struct naming *naming);
