/* The columns of top's table. */
#pragma once

#include "views/rows.h"

enum column_id {
    COLUMN_ID,
    COLUMN_NAME,
    COLUMN_BAR,
    COLUMN_RUN,
    COLUMN_STOLEN,
    COLUMN_WAIT,
    COLUMN_THROTTLED,
    COLUMN_BLOCKED,
    COLUMN_SLEEP,
    COLUMN_IDLE,
    COLUMN_P99,
    COLUMN_MAX,
    COLUMN_SWITCHES,
    COLUMN_PREEMPTIONS,
    COLUMN_MIGRATIONS,
    COLUMN_THREADS,
    COLUMN_PROCESS,
    COLUMN_CGROUP,
    COLUMN_COUNT,
};

enum column_kind {
    SHOW_ID,
    SHOW_TEXT,
    SHOW_BAR,
    SHOW_PERCENT, /* nanoseconds, as a share of the interval */
    SHOW_DURATION,
    SHOW_RATE, /* a count, as so many a second */
    SHOW_COUNT,
};

struct column {
    const char *title;
    enum column_kind kind;
    int width;      /* the least */
    int rank;       /* on a narrow screen, the lowest are kept */
    unsigned views; /* a bit for each enum key that has it */
    enum state state;
};

extern const struct column columns_of_top[COLUMN_COUNT];

bool column_in_view(enum column_id column, enum key view);
const char *column_title(enum column_id column, enum key view);

/* For a column of any kind but SHOW_TEXT. The bar's number is the time not asleep. */
i64 column_number(enum column_id column, enum key view, const struct row *row);
const char *column_text(enum column_id column, enum key view, const struct row *row);

INLINE i64 awake_ns(const i64 ns[STATE_COUNT])
{
    return ns[STATE_RUN] + ns[STATE_STOLEN] + ns[STATE_WAIT] + ns[STATE_THROTTLED] +
           ns[STATE_BLOCKED];
}
