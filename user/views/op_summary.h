/* Operations summed up by name, in memory that does not grow with their number. */
#pragma once

#include "records/op.h"

/* Further names are counted together as "(other)". */
#define OP_SUMMARY_MAX_NAMES 1000

struct op_total {
    /* The kind, name and concurrency, with the sums of the times. A sum of none is UNMEASURED. */
    struct op sum;
    i64 count;
    i64 max_ns;
    i64 starved; /* how many lacked a CPU, by their verdict; UNMEASURED if none has a verdict */
};

struct op_summary;

struct op_summary *op_summary_new(void);
void op_summary_free(struct op_summary *summary);
void op_summary_add(struct op_summary *summary, const struct op *op);

/* Safepoints, pauses, concurrent phases and spans, each with the greatest total first. */
const struct op_total *const *op_summary_totals(struct op_summary *summary, size_t *count);

/* A duration that occurred: the one at that rank, or one at most 0.8% longer. */
i64 op_total_quantile(const struct op_total *total, int permille);
