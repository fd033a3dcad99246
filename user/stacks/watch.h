/* Deciding when the mappings of a sampled process must be read, and when it has ended. */
#pragma once

#include "stacks/resolver.h"

/* All zeros but for the resolver is empty. */
struct watch {
    struct resolver *resolver;
    struct map processes;
    bool explained; /* that some process may not be looked at */
    i64 hurried_ts; /* of the last record that needs what its process may soon take away */
};

/* Gives the resolver a record, and first the mappings that it needs unless it has them. */
void watch_add_record(struct watch *watch, const struct stack_record *record, i64 now);

/* Has the resolver forget the processes that have ended and had no record since the last call. */
void watch_prune(struct watch *watch);

void watch_free(struct watch *watch);
