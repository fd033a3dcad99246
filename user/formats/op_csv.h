/* Operations or their summary as CSV, in which loss is a row of its own type. */
#pragma once

#include "formats/op_fields.h"

#define OP_CSV_COLUMNS (OP_FIELD_COUNT + 3)

struct op_csv {
    struct field columns[OP_CSV_COLUMNS]; /* the records' own, and then those that only loss has */
    size_t own_count;
    size_t count;
    /* The columns that loss fills. */
    size_t dur_ns;
    size_t what;
    size_t lost;
};

/* Writes the header, for records of at most OP_FIELD_COUNT fields. */
void op_csv_begin(struct op_csv *csv, struct out *out, const struct field *fields, size_t count);

/* `ts` is on the clock of the output. */
void op_csv_row(const struct op_csv *csv, struct out *out, const char *type, i64 ts,
                const union value *values);
void op_csv_lost(const struct op_csv *csv, struct out *out, i64 ts, const struct event *event);
