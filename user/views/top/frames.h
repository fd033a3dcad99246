/* Past reports, packed small, for pausing, stepping back and each row's history. */
#pragma once

#include <limits.h>

#include "views/rows.h"

struct cpu_load {
    i64 ns[STATE_COUNT]; /* of the selected threads on it */
    i64 idle_ns;         /* UNMEASURED when it was offline */
};

struct frame {
    i64 number; /* from 1 */
    i64 ts;
    i64 dur_ns;
    i64 threads;
    i64 ns[STATE_COUNT];
    VEC(struct cpu_load) cpus;
    VEC(struct packed_usage) usages;
    VEC(struct packed_totals) totals;
    VEC(u64) buckets;
};

/* All zeros is empty. */
struct frames {
    VEC(struct frame *) list; /* oldest first; numbers have gaps where one was dropped */
    struct map identities;    /* the latest of each thread, shared by the frames that hold it */
    size_t bytes;
    i64 added;
};

void frames_add(struct frames *frames, const struct report *report, i64 ts);

/* Drops the oldest frames to meet both limits, but never `spared` nor the newest. */
void frames_trim(struct frames *frames, size_t count, size_t bytes, const struct frame *spared);
void frames_free(struct frames *frames);

/* Its place in frames->list. */
size_t frames_index(const struct frames *frames, const struct frame *frame);

/* Says which row is meant, and outlives the report that the row came from. */
struct mark {
    enum key key; /* KEY_SYSTEM is everything */
    struct identity who;
    i32 cpu;
    char cgroup[PATH_MAX];
};

void mark_set(struct mark *mark, enum key key, const struct row *row);
bool mark_matches(const struct mark *mark, const struct identity *who, i32 cpu);

/* A frame as a report again. It is valid while the frame is kept. All zeros is empty. */
struct unpacked {
    struct report report;
    VEC(struct usage) usages;
    VEC(struct totals) totals;
    VEC(i64) idle_ns;
};

/* Takes the part of a frame that `scope` matches. */
void frame_unpack(const struct frame *frame, const struct mark *scope, struct unpacked *into);
void unpacked_free(struct unpacked *unpacked);

/* The six totals of that part. */
void frame_sum(const struct frame *frame, const struct mark *scope, i64 ns[STATE_COUNT]);
