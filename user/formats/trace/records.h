/* The events of a timeline as flat records, for JSON and CSV. */
#pragma once

#include "formats/op_fields.h"

enum record_type {
    RECORD_SWITCH,
    RECORD_WAKE,
    RECORD_MIGRATE,
    RECORD_FORK,
    RECORD_EXEC,
    RECORD_RENAME,
    RECORD_EXIT,
    RECORD_LOST,
    RECORD_TRIGGER,
    RECORD_OP,
    RECORD_TYPES,
    RECORD_NONE = RECORD_TYPES,
};

#define RECORD_MAX_FIELDS OP_FIELD_COUNT

struct record_shape {
    const char *name;
    const struct field *fields;
    size_t count;
};

extern const struct record_shape record_shapes[RECORD_TYPES];

/* Gives the values of an event's record, which point into the event, or RECORD_NONE. */
enum record_type record_of(const struct event *event, union value values[RECORD_MAX_FIELDS]);
