/* Which operations a stall lay in. */
#pragma once

#include "base/map.h"
#include "views/stalls.h"

#define RECENT_OPS 1024

/* All zeros is empty. */
struct recent_ops {
    struct overlap ops[RECENT_OPS];
    u64 count;
    struct map paused; /* the pids that have had a pause */
};

/* Returns it as it is kept, until RECENT_OPS more have come. */
const struct overlap *recent_ops_add(struct recent_ops *recent, i64 ts, const struct op *op);
void recent_ops_free(struct recent_ops *recent);

/* Each adds to the stall's `during`, and takes the doubt from one that a pause explains. */
void during_note(struct stall *stall, const struct overlap *op);
void during_note_recent(struct stall *stall, const struct recent_ops *recent);
