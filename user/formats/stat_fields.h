/* The one table of `stat`'s fields, from which text, JSON and CSV are all written. */
#pragma once

#include "formats/fields.h"
#include "records/selection.h"
#include "views/cgroup_names.h"
#include "views/rows.h"

/* Keys, totals, a count and a coverage for each event, and room for a format's own. */
#define MAX_STAT_FIELDS (32 + 2 * MAX_COUNTERS)

/* The fields that one run has. */
struct stat_fields {
    struct field fields[MAX_STAT_FIELDS];
    u8 sources[MAX_STAT_FIELDS];
    size_t count;
    size_t first_event; /* then each event's count, and then each one's coverage */
    const struct grouping *grouping;
    const text_list *events;
    struct map names;
};

/* One row's values, in the order of the fields. */
struct stat_values {
    union value values[MAX_STAT_FIELDS];
    struct cgroup_owner owner;
};

void stat_fields_init(struct stat_fields *fields, const struct grouping *grouping,
                      const text_list *events);
void stat_fields_free(struct stat_fields *fields);

/* The index of the field that a user names as "wait_ns", "wait" or "WAIT", or -1. */
int stat_fields_find(const struct stat_fields *fields, const char *name);

union value stat_value(const struct stat_fields *fields, size_t index, const struct report *report,
                       const struct row *row, struct cgroup_owner *owner);
void stat_values(const struct stat_fields *fields, const struct report *report,
                 const struct row *row, struct stat_values *values);
