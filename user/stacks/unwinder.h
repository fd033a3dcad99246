/* Turns records into stacks with names. One thread uses it; any may read the stacks that it gave.
 */
#pragma once

#include "stacks/kernel_names.h"
#include "stacks/maps.h"

struct unwinder;

struct unwinder *unwinder_new(struct kernel_namer namer);

/* Frees its stacks too. Accepts NULL. */
void unwinder_free(struct unwinder *unwinder);

/* From here on, a stack that it gives may only stand in for the real one. */
void unwinder_postpone_names(struct unwinder *unwinder);

/* The real stack for any that it gave. */
const struct stack *unwinder_redeem(struct unwinder *unwinder, const struct stack *stack);

/* Takes the maps, which hold for the records of its process from here on. */
void unwinder_set_maps(struct unwinder *unwinder, struct maps *maps);

/* The process has ended. */
void unwinder_forget(struct unwinder *unwinder, i32 pid);

/* Closes the files that no process has mapped since the last call. */
void unwinder_trim(struct unwinder *unwinder);

const struct stack *unwinder_resolve(struct unwinder *unwinder, const struct stack_record *record);
