#include "formats/op_csv.h"

#include <string.h>

/* The place of the column with this name, which is added if there is none. */
static size_t column_of(struct op_csv *csv, struct field field)
{
    size_t i = 0;

    while (i < csv->count && strcmp(csv->columns[i].name, field.name) != 0)
        i++;
    if (i == csv->count)
        csv->columns[csv->count++] = field;
    return i;
}

static void clear_from(const struct op_csv *csv, union value *values, size_t first)
{
    for (size_t i = first; i < csv->count; i++)
        values[i] = csv->columns[i].type == FIELD_TEXT ? (union value){.text = NULL}
                                                       : (union value){UNMEASURED};
}

void op_csv_begin(struct op_csv *csv, struct out *out, const struct field *fields, size_t count)
{
    memcpy(csv->columns, fields, count * sizeof(*fields));
    csv->count = csv->own_count = count;
    csv->dur_ns = column_of(csv, (struct field){"dur_ns", NULL, FIELD_DURATION});
    csv->what = column_of(csv, (struct field){"what", NULL, FIELD_TEXT});
    csv->lost = column_of(csv, (struct field){"count", NULL, FIELD_COUNT});
    csv_header(out, csv->columns, csv->count);
}

void op_csv_row(const struct op_csv *csv, struct out *out, const char *type, i64 ts,
                const union value *values)
{
    union value row[OP_CSV_COLUMNS];

    memcpy(row, values, csv->own_count * sizeof(*values));
    clear_from(csv, row, csv->own_count);
    csv_row(out, type, ts, csv->columns, row, csv->count);
}

void op_csv_lost(const struct op_csv *csv, struct out *out, i64 ts, const struct event *event)
{
    union value row[OP_CSV_COLUMNS];

    clear_from(csv, row, 0);
    row[csv->dur_ns].number = event->lost.dur_ns;
    row[csv->what].text = event->lost.what;
    row[csv->lost].number = event->lost.count;
    csv_row(out, "lost", ts, csv->columns, row, csv->count);
}
