/* Reports summed into counters that only grow: one set for each group, and a bounded number. */
#pragma once

#include "records/event.h"
#include "views/rows.h"

/* Wide, because 100,000 sleeping threads fill 64 bits of nanoseconds in a day. */
typedef __int128 wide_ns;

/*
 * The upper bounds of the wait histogram. Each is an edge of include/buckets.h, so none is split.
 */
#define WAIT_BOUNDS 14
extern const i64 wait_bounds_ns[WAIT_BOUNDS];

struct series {
    char *labels; /* name="value" pairs, each followed by a comma; ready to print */
    char *owner;  /* in the same form, the cgroup with its container and unit; or NULL */
    i64 seen_ts;
    wide_ns ns[STATE_COUNT];
    i64 voluntary;
    i64 involuntary;
    i64 migrations;
    i64 waits[WAIT_BOUNDS + 1]; /* not cumulative; the last is above every bound */
};

struct loss {
    char *labels;
    i64 count;
};

struct series_limits {
    i64 max_groups;
    i64 expire_ns; /* how long a group with no threads is kept */
};

struct series_set {
    struct grouping grouping;
    struct series_limits limits;
    VEC(struct series *) groups;
    struct series other; /* the groups that found no room */
    i64 folded;          /* how many those were in the last report */
    wide_ns all_ns[STATE_COUNT];
    VEC(i64) idle_ns; /* by CPU; UNMEASURED for one that has never been online */
    VEC(struct loss) losses;
    i64 loss_reports;
    struct rows *rows;
    void *by_labels; /* a tsearch(3) tree of `groups` */
};

struct series_set *series_new(const struct grouping *grouping, const struct series_limits *limits);
void series_free(struct series_set *set);

/* Counts an EVENT_REPORT or EVENT_LOST, and ignores the rest. */
void series_add(struct series_set *set, const struct event *event);
