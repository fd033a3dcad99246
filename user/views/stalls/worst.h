/* The longest stalls so far, and the operations that they fell in. */
#pragma once

#include "views/stalls.h"

/* How sure it is that a stretch was a stall. Only a sleep leaves doubt. */
enum verdict {
    VERDICT_CERTAIN,
    VERDICT_LIKELY,
    VERDICT_POSSIBLE,
    VERDICT_IDLE,
};

struct worst;

struct worst *worst_new(size_t limit);
void worst_free(struct worst *worst);

/* Whether worst_add() would keep a stall. Few are, so ask before explaining one. */
bool worst_wants(const struct worst *worst, i64 dur_ns, enum verdict verdict);
void worst_add(struct worst *worst, const struct stall *stall, enum verdict verdict);

void worst_add_op(struct worst *worst, i64 ts, const struct op *op);

/* Whether a process has had its threads stopped for an operation. */
bool worst_has_pauses(const struct worst *worst, i32 pid);

/* Calls `each` for the stalls of a thread that ended at `since` or later. False drops one. */
void worst_revise(struct worst *worst, u64 id, i64 since,
                  bool (*each)(struct stall *stall, const void *context), const void *context);

const struct stall *worst_list(struct worst *worst, size_t *count);
