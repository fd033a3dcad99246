/* Who had one CPU lately. */
#pragma once

#include "views/stalls.h"

/* Slices that are kept. Whoever needs older ones reads them before half of these are replaced. */
#define HISTORY_SIZE 8192

enum slice_kind {
    SLICE_THREAD,
    SLICE_IDLE,
    SLICE_UNKNOWN,
};

/* It lasts until the next one begins. */
struct slice {
    i64 ts;
    i64 idle_before_ns; /* all the CPU's idle time up to `ts` */
    struct actor who;
    u32 index; /* the thread's */
    u32 party : 28;
    u32 kind : 2;
    u32 after_throttling : 1; /* a quota took the thread before it off the CPU */
    u32 assumed : 1;          /* no event has said who it is yet */
};

/* All zeros is empty. Free `ring`. */
struct history {
    struct slice *ring;
    u64 count; /* ever begun */
    bool online;
};

INLINE struct slice *history_at(const struct history *history, u64 number)
{
    return &history->ring[number % HISTORY_SIZE];
}

INLINE struct slice *history_last(const struct history *history)
{
    return history_at(history, history->count - 1);
}

/* Begins a slice of `kind`, for the caller to fill in. */
struct slice *history_begin(struct history *history, i64 ts, enum slice_kind kind);

/* The number of the slice that `ts` lies in, or of the oldest. There must be one. */
u64 history_find(const struct history *history, i64 ts);

/* The idle time between two moments, as far back as slices are kept. */
i64 history_idle(const struct history *history, i64 from, i64 to);

/* When a quota first took a thread off the CPU between two moments, or UNMEASURED. */
i64 history_throttling(const struct history *history, i64 from, i64 to);
