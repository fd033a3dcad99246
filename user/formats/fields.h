/* Flat records as JSON Lines or CSV, from a table of fields and an array of values. */
#pragma once

#include "base/out.h"
#include "records/event.h"

enum field_type {
    FIELD_ID,       /* an integer shown whole */
    FIELD_COUNT,    /* an integer that text may round: 12.3k */
    FIELD_DURATION, /* nanoseconds */
    FIELD_SHARE,    /* millionths, written as a fraction: 0.25 */
    FIELD_FLAG,     /* 0 or 1 */
    FIELD_TEXT,
};

struct field {
    const char *name;  /* in JSON and CSV */
    const char *title; /* in a text table; NULL to leave it out of one */
    enum field_type type;
};

/* UNMEASURED, or NULL for FIELD_TEXT, is null in JSON, empty in CSV and "-" in text. */
union value {
    i64 number;
    const char *text;
};

/* Opens a line with {"type":...,"ts":... Members follow, and json_close() ends it. */
void json_open(struct out *out, const char *type, i64 ts);
void json_close(struct out *out);

/* A comma and a trusted name, for a value that the caller writes. */
#define FIELD_NAME_MAX 64
void json_name(struct out *out, const char *name);

/* Each writes a comma, a trusted name and a value. */
void json_number(struct out *out, const char *name, i64 value);
void json_text(struct out *out, const char *name, const char *text);
void json_fields(struct out *out, const struct field *fields, const union value *values,
                 size_t count);
void json_value(struct out *out, enum field_type type, union value value);

/* Whole lines that begin with the columns type and ts. */
void csv_header(struct out *out, const struct field *fields, size_t count);
void csv_row(struct out *out, const char *type, i64 ts, const struct field *fields,
             const union value *values, size_t count);

/* The start, lost and end records, which all JSON outputs share. Other events write nothing. */
void json_envelope(struct out *out, const struct run *run, const struct event *event);
