/*
 * The thread that unwinds. Reading a large file's symbols can take it a second, so a queue lies
 * before it and neither the kernel's buffers nor the timeline wait.
 */
#pragma once

#include "stacks/unwinder.h"

struct resolver;

struct resolved {
    i64 ts;
    i64 since;
    u64 thread;
    struct sample sample;
};

typedef VEC(struct resolved) resolved_list;

/* The unwinder is the thread's until resolver_finish(). NULL, with a message, on failure. */
struct resolver *resolver_start(struct unwinder *unwinder);

/* For the one thread that feeds it. These wait while the queue is full. */
void resolver_add_maps(struct resolver *resolver, struct maps *maps);
void resolver_forget(struct resolver *resolver, i32 pid);
void resolver_trim(struct resolver *resolver);

/* With `as_parent`, the record is unwound by the mappings of the parent that it is like. */
void resolver_add_record(struct resolver *resolver, const struct stack_record *record,
                         bool as_parent);

/* Says that every record up to `ts` has been added. */
void resolver_flush(struct resolver *resolver, i64 ts);

/* Waits until all that was added is resolved. Nothing may be added afterwards. */
void resolver_finish(struct resolver *resolver);

/*
 * Appends the samples that are ready, and adds to `lost` those dropped because nobody took them.
 * Returns the time up to which they are complete.
 */
i64 resolver_take(struct resolver *resolver, resolved_list *samples, i64 *lost);

/* Accepts NULL. */
void resolver_free(struct resolver *resolver);
