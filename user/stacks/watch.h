/* Deciding when the mappings of a sampled process must be read, and when it has ended. */
#pragma once

#include "stacks/resolver.h"

/* All zeros but for the resolver is empty. */
struct watch {
    struct resolver *resolver;
    struct map processes;
};

/* Gives the resolver the mappings that it needs for this record, unless it has them. */
void watch_record(struct watch *watch, const struct stack_record *record, i64 now);

/* Has the resolver forget the processes that have ended and had no record since the last call. */
void watch_prune(struct watch *watch);

void watch_free(struct watch *watch);
