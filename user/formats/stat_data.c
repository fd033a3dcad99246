/* `stat` for programs: JSON Lines and CSV. */
#include "formats/stat.h"

#include "formats/escape.h"

const char *const histogram_names[] = {"wait", "run", "off_cpu"};

static void json_events(struct out *out, const char *name, const struct stat_fields *fields,
                        const struct stat_values *values, size_t first)
{
    json_name(out, name);
    out_char(out, '{');
    for (size_t i = 0; i < fields->events->count; i++) {
        out_string(out, i ? "," : "");
        escape_json(out, fields->events->items[i]);
        out_char(out, ':');
        json_value(out, fields->fields[first + i].type, values->values[first + i]);
    }
    out_char(out, '}');
}

static void json_buckets(struct out *out, const struct histogram *histogram)
{
    const char *separator = "";

    out_char(out, '[');
    for (u32 bucket = 0; histogram && bucket < BUCKET_COUNT; bucket++) {
        if (!histogram_count(histogram, bucket))
            continue;
        out_string(out, separator);
        out_string(out, "{\"from_ns\":");
        out_integer(out, bucket_floor(bucket));
        json_number(out, "to_ns",
                    bucket + 1 < BUCKET_COUNT ? bucket_floor(bucket + 1) : UNMEASURED);
        json_number(out, "count", (i64)histogram_count(histogram, bucket));
        out_char(out, '}');
        separator = ",";
    }
    out_char(out, ']');
}

static void json_histograms(struct out *out, const struct totals *totals)
{
    json_name(out, "hist");
    for (int kind = 0; kind < HISTOGRAM_KINDS; kind++) {
        out_string(out, kind ? ",\"" : "{\"");
        out_string(out, histogram_names[kind]);
        out_string(out, "\":");
        json_buckets(out, totals->histograms[kind]);
    }
    out_char(out, '}');
}

void stat_json(struct out *out, const struct stat_page *page, const struct event *event)
{
    const struct stat_fields *fields = page->fields;
    struct stat_values values;

    json_envelope(out, page->run, event);
    for (size_t i = 0; i < page->shown; i++) {
        stat_values(fields, page->report, &page->rows[i], &values);
        json_open(out, key_names[fields->grouping->first], run_time(page->run, event->ts));
        json_fields(out, fields->fields, values.values, fields->first_event);
        json_events(out, "events", fields, &values, fields->first_event);
        if (fields->events->count)
            json_events(out, "coverage", fields, &values,
                        fields->first_event + fields->events->count);
        if (page->histograms)
            json_histograms(out, page->rows[i].totals);
        json_close(out);
    }
}

/* Loss is a row of its own type, with two columns that are otherwise empty. */
void stat_csv(struct out *out, const struct stat_page *page, const struct event *event)
{
    const struct stat_fields *fields = page->fields;
    struct field columns[MAX_STAT_FIELDS];
    struct stat_values row;
    size_t what = fields->count;
    size_t count = what + 2;
    i64 ts = run_time(page->run, event->ts);

    memcpy(columns, fields->fields, sizeof(columns));
    columns[what] = (struct field){"what", NULL, FIELD_TEXT};
    columns[what + 1] = (struct field){"count", NULL, FIELD_COUNT};
    for (size_t i = 0; i < count; i++)
        row.values[i] = columns[i].type == FIELD_TEXT ? (union value){.text = NULL}
                                                      : (union value){.number = UNMEASURED};
    if (event->type == EVENT_START)
        csv_header(out, columns, count);
    if (event->type == EVENT_LOST) {
        row.values[stat_fields_find(fields, "dur_ns")].number = event->lost.dur_ns;
        row.values[what].text = event->lost.what;
        row.values[what + 1].number = event->lost.count;
        csv_row(out, "lost", ts, columns, row.values, count);
    }
    for (size_t i = 0; i < page->shown; i++) {
        stat_values(fields, page->report, &page->rows[i], &row);
        csv_row(out, key_names[fields->grouping->first], ts, columns, row.values, count);
    }
}
