/* Finds the longest stalls in a timeline, and what caused them, in bounded memory. */
#pragma once

#include "records/op.h"
#include "records/source.h"
#include "records/stack.h"

#define STALLS_WANTS (WANT_THREADS | WANT_SWITCHES | WANT_WAKES | WANT_NEIGHBOURS | WANT_OPS)

/* A shorter sleep is never a stall, and a shorter stall gives way to a doubtful one. */
#define NOTABLE_NS MILLISECOND

#define STALL_HOLDERS 16
#define STALL_WAKERS 5
#define STALL_OPS 4

/* A thread as it was at one moment. It outlives the thread. */
struct actor {
    i32 pid;
    i32 tid;
    char comm[COMM_SIZE];
};

INLINE struct actor actor_of(const struct identity *who)
{
    struct actor actor = {who->pid, who->tid};

    __builtin_memcpy(actor.comm, who->comm, COMM_SIZE);
    return actor;
}

/* A thread that ran on the CPU for which the stalled one waited. */
struct holder {
    struct actor who;
    i64 ns;
};

/* One link in a chain of wake-ups. */
struct waker {
    i64 ts;
    enum wake_context context;
    struct actor who;          /* with WAKE_BY_THREAD */
    const struct stack *stack; /* may be NULL */
};

/* An operation that overlaps a stall. */
struct overlap {
    enum op_kind kind;
    bool concurrent;
    char name[OP_TEXT_SIZE];
    i64 pid;
    i64 tid;
    i64 ts; /* its end */
    i64 dur_ns;
    i64 ns; /* the part of the stall that it covers */
    /* Of a safepoint: the longest collection in it, or "". */
    char collection[OP_TEXT_SIZE];
    i64 collection_ns;
};

struct stall {
    u64 id; /* of the thread's identity */
    struct actor who;
    i64 ts; /* its end */
    i64 dur_ns;
    i64 ns[STATE_COUNT]; /* dur_ns by state */
    enum state state;    /* the largest of those */
    i32 cpu;             /* where it ended */
    bool cut_start;      /* it began before the trace, or in a gap: it was at least this long */
    bool cut_end;        /* likewise, it was still going on */
    bool doubtful;       /* a sleep that waited for another thread, and may have been idle */

    /* These add up to ns[STATE_WAIT]. */
    struct holder behind[STALL_HOLDERS]; /* longest first */
    u32 behind_count;
    bool estimated; /* from samples: see stalls/blame.h */
    i64 others_ns;  /* threads past the end of that list */
    i64 waking_ns;  /* the CPU was idle, and slow to wake */
    i64 unknown_ns; /* the timeline does not say */

    /* The other CPU, of those that the thread may use, that was idle longest during the wait. */
    i32 allowed_cpus; /* 0: unknown */
    i32 idle_cpu;     /* -1: none */
    i64 idle_ns;

    struct waker woken_by[STALL_WAKERS]; /* its own waker, then that one's, and so on */
    u32 waker_count;
    struct overlap during[STALL_OPS];
    u32 during_count;
    const struct stack *stack; /* may be NULL; valid until the source closes */
};

struct stalls;
struct delays;

/* Keeps `limit` stalls of selected threads. With `all_sleeps`, an idle sleep is a stall too. */
struct stalls *stalls_new(const struct run *run, const struct threads *threads, size_t limit,
                          bool all_sleeps);
void stalls_free(struct stalls *stalls);

/* Takes every event of the source, up to and with EVENT_END. */
void stalls_add(struct stalls *stalls, const struct event *event);

/* After EVENT_END: the worst first, valid until stalls_free(). */
const struct stall *stalls_worst(struct stalls *stalls, size_t *count);

/* Who delayed whom, over all waits: see views/delays.h. */
struct delays *stalls_delays(struct stalls *stalls);
