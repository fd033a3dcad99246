/* A timeline as one CSV table, with a column for each field name that any record has. */
#include "formats/timeline.h"
#include "formats/trace/records.h"

#define MAX_COLUMNS (RECORD_TYPES * RECORD_MAX_FIELDS)

/* A row for one type of record, in which the cells of other types stay empty. */
struct row {
    struct field fields[MAX_COLUMNS];
    union value cells[MAX_COLUMNS];
    size_t column_of[RECORD_MAX_FIELDS];
};

struct csv {
    const struct timeline *timeline;
    struct field columns[MAX_COLUMNS];
    size_t count;
    struct row rows[RECORD_TYPES];
};

static size_t column_for(struct csv *csv, const struct field *field)
{
    for (size_t i = 0; i < csv->count; i++) {
        if (!strcmp(csv->columns[i].name, field->name))
            return i;
    }
    csv->columns[csv->count] = *field;
    return csv->count++;
}

static int csv_open(const struct timeline *timeline, void **writer)
{
    struct csv *csv = xcalloc(1, sizeof(*csv));

    for (int type = 0; type < RECORD_TYPES; type++) {
        const struct record_shape *shape = &record_shapes[type];
        struct row *row = &csv->rows[type];

        for (int i = 0; i < MAX_COLUMNS; i++)
            row->cells[i].number = UNMEASURED;
        for (size_t i = 0; i < shape->count; i++) {
            row->column_of[i] = column_for(csv, &shape->fields[i]);
            row->fields[row->column_of[i]] = shape->fields[i];
        }
    }
    csv->timeline = timeline;
    csv_header(timeline->out, csv->columns, csv->count);
    *writer = csv;
    return 0;
}

static int csv_write(void *writer, const struct event *event)
{
    struct csv *csv = writer;
    const struct timeline *timeline = csv->timeline;
    union value values[RECORD_MAX_FIELDS];
    enum record_type type =
        timeline_shows(timeline, event) ? record_of(event, values) : RECORD_NONE;

    if (type == RECORD_NONE)
        return 0;

    struct row *row = &csv->rows[type];

    for (size_t i = 0; i < record_shapes[type].count; i++)
        row->cells[row->column_of[i]] = values[i];
    csv_row(timeline->out, record_shapes[type].name, run_time(timeline->run, event->ts),
            row->fields, row->cells, csv->count);
    return 0;
}

const struct timeline_format timeline_csv = {.open = csv_open, .write = csv_write, .close = free};
