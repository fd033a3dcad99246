/* Finding, in a log, the operation that the probes told of. */
#pragma once

#include "jvm/gclog/aligned.h"

/* Whether the two could be accounts of one operation. `op` ended at `ts`. */
bool twin_is(const struct aligned_log *log, const struct placed *placed, const struct op *op,
             i64 ts);

/* The log's own account of `op`, which ended at `ts`; or NULL. */
struct placed *twin_find(const struct aligned_log *log, const struct op *op, i64 ts);

/* The two accounts as one. Its texts point into both. */
struct op twin_combine(struct log_entry *twin, const struct op *op);

/*
 * Moves the pauses that only the log tells of into the safepoint that they were in, which ended at
 * `ts`. `twin` is the safepoint's, or NULL.
 */
void twin_settle_pauses(struct aligned_log *log, const struct op *safepoint, i64 ts,
                        const struct placed *twin);
