/* The summary of operations by name. */
#pragma once

#include "formats/op_csv.h"
#include "records/source.h"
#include "views/op_summary.h"

void op_totals_json(struct out *out, i64 ts, struct op_summary *summary);
void op_totals_csv_begin(struct op_csv *csv, struct out *out);
void op_totals_csv(const struct op_csv *csv, struct out *out, i64 ts, struct op_summary *summary);

/* A table, and a line on the pauses of a run that took `dur_ns`. */
void op_totals_text(struct out *out, const struct run *run, i64 dur_ns, struct op_summary *summary);
