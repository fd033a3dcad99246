/* A report grouped by the keys of --by. */
#pragma once

#include "base/alloc.h"
#include "records/report.h"

enum key {
    KEY_THREAD,
    KEY_PROCESS,
    KEY_COMM,
    KEY_CGROUP,
    KEY_CPU,
    KEY_SYSTEM,
    KEY_COUNT,
};

/* Indexed by enum key, and ended by NULL. */
extern const char *const key_names[];

struct grouping {
    enum key first; /* gives the record its type */
    unsigned keys;  /* a bit for each */
};

/* "thread" or "thread,cpu". Returns 0 or BAD_USAGE. */
int grouping_parse(struct grouping *grouping, const char *text);

/* The WANT_* flags that a source needs for it. */
unsigned grouping_wants(const struct grouping *grouping);

/* Whether rows are CPUs or the system, which have one even when no selected thread was there. */
bool grouping_has_fixed_rows(const struct grouping *grouping);

INLINE bool grouping_has(const struct grouping *grouping, enum key key)
{
    return grouping->keys >> key & 1;
}

/* It points into the report, and is valid as long as that is. */
struct row {
    const struct identity *who; /* one of its threads: only the keys' fields hold for all */
    i32 cpu;                    /* with KEY_CPU */
    i64 threads;
    i64 idle_ns; /* UNMEASURED unless the first key is KEY_CPU or KEY_SYSTEM */
    const struct totals *totals;
};

struct rows;

struct rows *rows_new(const struct grouping *grouping);
void rows_free(struct rows *rows);

/* Groups a report. The array is the caller's to sort, and is valid until the next call. */
struct row *rows_group(struct rows *rows, const struct report *report, size_t *count);

/* The name that a row goes by: its thread's with KEY_THREAD or KEY_COMM, else its process's. */
const char *row_comm(const struct grouping *grouping, const struct row *row);
