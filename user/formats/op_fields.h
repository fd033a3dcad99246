/* The op record. */
#pragma once

#include "formats/fields.h"
#include "records/op.h"

#define OP_FIELD_COUNT 20

extern const struct field op_fields[OP_FIELD_COUNT];

/* The texts point into `op`. */
void op_values(const struct op *op, union value values[OP_FIELD_COUNT]);

/* A whole JSON line. `ts` is on the clock of the output. */
void op_write_json(struct out *out, i64 ts, const struct op *op);
