/* Where events come from: the live kernel, a recording, or a stage laid over either. */
#pragma once

#include "records/event.h"
#include "records/selection.h"

/* What a command needs. The source does no work for the rest. */
enum want {
    /* EVENT_REPORT each interval and at the end, with no events about single threads. */
    WANT_TOTALS = 1 << 0,
    WANT_PER_CPU = 1 << 1,
    WANT_IDLE = 1 << 2,
    WANT_HISTOGRAMS = 1 << 3, /* of slices and stretches off the CPU; waits always have one */

    /* A timeline. Live, it excludes WANT_TOTALS. */
    WANT_THREADS = 1 << 4,    /* present, fork, exec, change, exit: of neighbours too */
    WANT_SWITCHES = 1 << 5,   /* those with a selected thread on either side */
    WANT_WAKES = 1 << 6,      /* wake-ups and migrations of selected threads */
    WANT_NEIGHBOURS = 1 << 7, /* the switches, wake-ups and migrations of all other threads too */
    WANT_STACKS = 1 << 8,
    WANT_OPS = 1 << 9,

    WANT_CGROUPS = 1 << 10,
};

struct probe;
struct source;

struct source_config {
    unsigned want;
    struct selection selection;
    enum clock_name clock;
    i64 duration_ns; /* 0: no limit */
    i64 interval_ns; /* between reports; 0: only on request and at the end */
    i64 min_wait_ns; /* above 0: of the switches, only those that end so long a time queued */

    /* Live only. */
    char *const *program; /* ended by NULL; NULL for none */
    const char *run_as;
    bool program_to_stderr;
    const char *control;
    text_list counters;         /* perf's names */
    VEC(struct probe *) probes; /* live/probe.h. The source frees them */

    /* A recording only. NULL when live. */
    const char *recording;
    const char *from; /* as typed: what they mean depends on the clock and the recording */
    const char *to;

    /* Opens the source. Returns 0, FAILED or BAD_USAGE. */
    int (*open)(const struct source_config *config, struct source **source);
};

struct source {
    /*
     * Gives the next event, valid until the next call. Returns 1, 0 when none came in `timeout_ms`
     * (-1 waits), or FAILED. A failure after EVENT_START comes as EVENT_END with END_ERROR.
     */
    int (*read)(struct source *source, const struct event **event, int timeout_ms);
    /* With WANT_TOTALS: ends the interval now. NULL for a recording. */
    void (*request_report)(struct source *source);
    void (*close)(struct source *source);
    const struct run *run;
    const struct threads *threads; /* NULL with WANT_TOTALS */
};
