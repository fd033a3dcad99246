/* Totals of one interval. */
#pragma once

#include "records/histogram.h"
#include "records/thread.h"
#include "settings.h"

/* A perf event while a thread ran. The count is raw: see counter_scaled(). */
struct counter {
    i64 count;
    i64 enabled_ns;
    i64 running_ns;
};

/* All zeros is empty. */
struct totals {
    i64 ns[STATE_COUNT];
    i64 voluntary;
    i64 involuntary;
    i64 migrations;
    i64 wait_max_ns;
    struct histogram *histograms[HISTOGRAM_KINDS]; /* NULL while empty */
    struct counter *counters;                      /* MAX_COUNTERS of them, or NULL while empty */
};

/* The sum of the six. */
i64 totals_duration(const struct totals *totals);
void totals_add(struct totals *sum, const struct totals *part);

/* Frees what it points to and leaves it empty. */
void totals_clear(struct totals *totals);

/* Allocates them on first use. */
struct counter *totals_counters(struct totals *totals);

/* The wait that `permille` of all waits do not exceed, within 12.5%. UNMEASURED with no waits. */
i64 totals_wait_quantile(const struct totals *totals, int permille);

/* The count scaled up for multiplexing. UNMEASURED if the event never got a hardware counter. */
i64 counter_scaled(const struct counter *counter);

/* One thread's totals, on one CPU with WANT_PER_CPU. A thread that changed cgroup has several. */
struct usage {
    const struct identity *who;
    i32 cpu; /* -1 without WANT_PER_CPU */
    const struct totals *totals;
};

struct report {
    i64 dur_ns;
    const struct usage *usages;
    size_t count;
    const i64 *idle_ns; /* by CPU, UNMEASURED for an offline one; NULL without WANT_IDLE */
    size_t cpu_limit;
    unsigned counters_missing; /* bit N: this host cannot count the Nth event */
};
