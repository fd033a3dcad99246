/* Operations as rows of text. Rows are written as they come, so the columns have fixed widths. */
#pragma once

#include "base/out.h"
#include "formats/stamp.h"
#include "records/op.h"
#include "records/source.h"

/* The scheduler's columns are there when the run has switches. */
void op_text_header(struct out *out, const struct run *run);
void op_text_row(struct out *out, const struct run *run, struct stamp *stamp, i64 ts,
                 const struct op *op);
void op_text_lost(struct out *out, const struct run *run, struct stamp *stamp,
                  const struct event *event);

/* "safepoint", "pause", "concurrent" or "span". */
const char *op_text_kind(const struct op *op);
