/* An operation: anything with a beginning and an end. Its event is stamped at the end. */
#pragma once

#include "types.h"

enum op_kind {
    OP_SAFEPOINT,
    OP_GC,
    OP_SPAN,
};

/* Numbers may be UNMEASURED, and `reason` NULL. */
struct op {
    enum op_kind kind;
    bool concurrent; /* the program's own threads went on running */
    const char *name;
    const char *reason; /* why it ended */
    i64 pid;
    i64 tid; /* the thread that began it */
    i64 dur_ns;
    i64 context;  /* its cycle */
    i64 reach_ns; /* the part of dur_ns that it took to stop the threads */
    i64 heap_before;
    i64 heap_after;

    /* What the threads that did the work were given. */
    i64 workers;
    i64 run_ns;
    i64 wait_ns;
    i64 throttled_ns;
    i64 busiest_run_ns; /* of the one that ran most */
};

INLINE const char *op_kind_name(enum op_kind kind)
{
    if (kind == OP_SAFEPOINT)
        return "safepoint";
    return kind == OP_GC ? "gc" : "span";
}
