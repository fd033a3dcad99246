/* An operation: anything with a beginning and an end. Its event is stamped at the end. */
#pragma once

#include "types.h"

enum op_kind {
    OP_SAFEPOINT, /* the whole time for which a JVM's threads were stopped */
    OP_GC,        /* a collection or a phase of one; unless concurrent, it lies in a safepoint */
    OP_SPAN,
};

/* The room for each text of an operation, with its terminator. Longer ones are cut. */
#define OP_TEXT_SIZE 96

/*
 * Numbers other than dur_ns may be UNMEASURED, and `cause` and `reason` NULL. The texts are
 * untrusted, and valid only as long as the event is. The event's thread may be NULL.
 */
struct op {
    enum op_kind kind;
    bool concurrent; /* the program's other threads went on running */
    const char *name;
    const char *cause;  /* why it began */
    const char *reason; /* why it ended */
    i64 pid;
    i64 tid; /* the thread that began it */
    i64 dur_ns;
    i64 context;     /* its cycle */
    i64 reach_ns;    /* the time to stop the threads: in HotSpot, a part of dur_ns */
    i64 heap_before; /* bytes */
    i64 heap_after;

    /* What the threads that did the work were given, summed over them. */
    i64 workers;
    i64 run_ns;
    i64 stolen_ns;
    i64 wait_ns;
    i64 throttled_ns;
    i64 blocked_ns;
    i64 imbalance; /* the share of the busiest one's CPU time that the average lacked; millionths */
};

/* An operation of which nothing is known yet. */
INLINE struct op op_unmeasured(enum op_kind kind)
{
    return (struct op){
        .kind = kind,
        .name = "",
        .pid = UNMEASURED,
        .tid = UNMEASURED,
        .context = UNMEASURED,
        .reach_ns = UNMEASURED,
        .heap_before = UNMEASURED,
        .heap_after = UNMEASURED,
        .workers = UNMEASURED,
        .run_ns = UNMEASURED,
        .stolen_ns = UNMEASURED,
        .wait_ns = UNMEASURED,
        .throttled_ns = UNMEASURED,
        .blocked_ns = UNMEASURED,
        .imbalance = UNMEASURED,
    };
}

INLINE const char *op_kind_name(enum op_kind kind)
{
    if (kind == OP_SAFEPOINT)
        return "safepoint";
    return kind == OP_GC ? "gc" : "span";
}

/* A copy that holds its own texts, in one block for free(). */
struct op *op_copy(const struct op *op);

/*
 * Where most of its time went: "work", "no-cpu", "throttled", "stolen", "blocked", "reach" (in
 * stopping the threads) or "sleep". NULL when the scheduler was not watched.
 */
const char *op_verdict(const struct op *op);

/* Whether the verdict is that its workers had no CPU: "no-cpu", "throttled" or "stolen". */
bool op_starved(const struct op *op);
