#include "formats/fields.h"

#include "formats/escape.h"

/* The version of the JSON records. It changes when a field changes its meaning. */
#define SCHEMA 1

INLINE void write_number(struct out *out, enum field_type type, i64 number)
{
    if (type == FIELD_FLAG)
        out_string(out, number ? "true" : "false");
    else if (type == FIELD_SHARE)
        out_printf(out, "%g", (double)number / 1e6);
    else
        out_integer(out, number);
}

void json_name(struct out *out, const char *name)
{
    char *start = out_room(out, FIELD_NAME_MAX + 4);
    char *at = start;

    *at++ = ',';
    *at++ = '"';
    /* Names are too short to repay two calls into libc. */
    for (int i = 0; i < FIELD_NAME_MAX && name[i]; i++)
        *at++ = name[i];
    *at++ = '"';
    *at++ = ':';
    out->used += at - start;
}

void json_open(struct out *out, const char *type, i64 ts)
{
    out_string(out, "{\"type\":\"");
    out_string(out, type);
    out_string(out, "\",\"ts\":");
    out_integer(out, ts);
}

void json_close(struct out *out)
{
    out_string(out, "}\n");
}

void json_value(struct out *out, enum field_type type, union value value)
{
    if (type == FIELD_TEXT)
        escape_json(out, value.text);
    else if (value.number == UNMEASURED)
        out_string(out, "null");
    else
        write_number(out, type, value.number);
}

void json_number(struct out *out, const char *name, i64 value)
{
    json_name(out, name);
    json_value(out, FIELD_ID, (union value){.number = value});
}

void json_text(struct out *out, const char *name, const char *text)
{
    json_name(out, name);
    escape_json(out, text);
}

void json_fields(struct out *out, const struct field *fields, const union value *values,
                 size_t count)
{
    for (size_t i = 0; i < count; i++) {
        json_name(out, fields[i].name);
        json_value(out, fields[i].type, values[i]);
    }
}

void csv_header(struct out *out, const struct field *fields, size_t count)
{
    out_string(out, "type,ts");
    for (size_t i = 0; i < count; i++) {
        out_char(out, ',');
        escape_csv(out, fields[i].name);
    }
    out_char(out, '\n');
}

void csv_row(struct out *out, const char *type, i64 ts, const struct field *fields,
             const union value *values, size_t count)
{
    size_t commas = 0;

    out_string(out, type);
    out_char(out, ',');
    out_integer(out, ts);
    /* Most cells of a timeline are empty, so commas are written in runs. */
    for (size_t i = 0; i < count; i++) {
        bool is_text = fields[i].type == FIELD_TEXT;

        if (is_text ? !values[i].text : values[i].number == UNMEASURED)
            continue;
        out_repeat(out, ',', (int)(i + 1 - commas));
        commas = i + 1;
        if (is_text)
            escape_csv(out, values[i].text);
        else
            write_number(out, fields[i].type, values[i].number);
    }
    out_repeat(out, ',', (int)(count - commas));
    out_char(out, '\n');
}

void json_envelope(struct out *out, const struct run *run, const struct event *event)
{
    i64 ts = run_time(run, event->ts);

    switch (event->type) {
    case EVENT_START:
        json_open(out, "start", ts);
        json_number(out, "schema", SCHEMA);
        json_text(out, "clock", clock_names[run->clock]);
        json_number(out, "realtime_ns",
                    run->realtime_offset_ns == UNMEASURED ? UNMEASURED
                                                          : event->ts + run->realtime_offset_ns);
        json_text(out, "kernel", *run->kernel ? run->kernel : NULL);
        json_number(out, "cpus", run->cpus ? run->cpus : UNMEASURED);
        break;
    case EVENT_LOST:
        json_open(out, "lost", ts);
        json_text(out, "what", event->lost.what);
        json_number(out, "count", event->lost.count);
        json_number(out, "cpu", event->cpu < 0 ? UNMEASURED : event->cpu);
        json_number(out, "dur_ns", event->lost.dur_ns);
        break;
    case EVENT_END:
        json_open(out, "end", ts);
        json_number(out, "dur_ns", event->end.dur_ns);
        json_text(out, "reason", end_reason_names[event->end.reason]);
        json_number(out, "lost", event->end.lost);
        json_number(out, "clamped", event->end.clamped);
        break;
    default:
        return;
    }
    json_close(out);
}
