/*
 * What the loader tells the BPF programs, and the few words that they tell it outside of messages.
 */
#pragma once

#include "types.h"

#define MAX_COUNTERS 8
#define MAX_GLOBS 64
#define MAX_CGROUP_FILTERS 64
#define MAX_CGROUP_DEPTH 64
#define MAX_CPUS 8192

/* Ids below this stand for "some thread that we cannot see, on CPU id - 1". */
#define FIRST_THREAD_ID (MAX_CPUS + 1)

/* A cgroup across all hierarchies, of which v2 is 0. */
INLINE u64 cgroup_key(u64 hierarchy, u64 inode)
{
    return hierarchy << 48 | inode;
}

/* Fixed before loading, so that the verifier removes the code of what is off. */
struct settings {
    bool timeline;   /* events, rather than counts */
    bool switches;   /* a switch hook runs */
    bool neighbours; /* unselected threads are watched too */
    bool filtering;  /* some threads are not watched, so the bitmap is in use */
    bool idle;
    bool histograms;
    bool cgroups;
    bool bare_counters; /* the kernel gives an event's count without its times */

    bool includes; /* the selection starts from nothing, not from the whole system */
    bool by_id;
    bool by_user;
    bool children;
    u32 included_globs; /* the first entries of the map `globs`; the excluded ones follow */
    u32 excluded_globs;
    u32 cgroup_filters;
    u32 cgroup_hierarchy; /* the one that threads' cgroups are named from */
    bool cgroup_fallback; /* where a thread is in its root, name it from v2 */

    u32 cpu_limit;
    u32 track_mask;
    u32 slot_mask;
    u32 slot_words;
    u32 counters;
    u32 wake_bytes;   /* the reader is woken when this much is waiting */
    u32 hardirq_mask; /* the bits of preempt_count that are set in an interrupt or NMI */
    i64 min_wait_ns;
    i64 preempt_count_offset; /* from a CPU's run queue */
    u64 cgroup_filter_keys[MAX_CGROUP_FILTERS];
};

/* Read at every switch and written a few times a second, so it has a cache line to itself. */
struct __attribute__((aligned(64))) clocks {
    i64 rq_offset;    /* from a run queue's clock to the loader's CLOCK_MONOTONIC */
    i64 ktime_offset; /* from the kernel's; they differ in a time namespace */
    i64 cut_ts;       /* the end of the last interval */
    u32 epoch;        /* the number of the present one */
};

/* Written on cold paths only. */
struct __attribute__((aligned(64))) shared {
    u64 last_id;
    i64 selected; /* threads alive now */
    i64 exiting;  /* those of them that are in exit(), where there is no switch hook */
    u64 ever_selected;
    u64 lost_threads;
    u64 lost_waits;
    u64 clamped;
    u64 pid_namespace; /* the loader's */
    u32 pid_level;
    u32 launcher_tid; /* its next child is PROGRAM */
    bool started;
    bool ends_with_targets;
    /* Outputs of the programs that the loader runs. */
    i64 rq_clock;
    i64 ktime;
    i64 idle_ns;
    u32 loader_tid;
};

enum rule_kind {
    RULE_PID,
    RULE_TID,
    RULE_UID,
};

INLINE u64 rule_key(enum rule_kind kind, u32 id)
{
    return (u64)kind << 32 | id;
}

/*
 * A rule holds only for tasks born before it, so a reused id inherits nothing. Where a thread's pid
 * and its tid both have one, the newer wins.
 */
struct rule {
    i64 made_ts;
    u32 sequence;
    u32 include;
};

/* What the program `visit` does on a CPU. */
enum visit {
    VISIT_COUNTERS,
    VISIT_IDLE,
    VISIT_SLOTS,
    VISIT_BATCH,
};

/* Slots that one visit empties, with interrupts off. */
#define SLOTS_PER_VISIT 128
