#include "jvm/gclog/twins.h"

/* How far off a log may be while only its file's time has placed it. */
#define UNCONFIRMED_NS (8 * MILLISECOND)
#define CONFIRMED_NS (200 * MICROSECOND)

/* What the probes and the log time differs by this much around even the shortest operation. */
#define OVERHEAD_NS (300 * MICROSECOND)

#define MAX_DELAY_NS (150 * MILLISECOND)

static i64 error_of(const struct aligned_log *log)
{
    return log->by_uptime && !log->origin_exact ? UNCONFIRMED_NS : CONFIRMED_NS;
}

static bool overlaps(const struct aligned_log *log, const struct placed *placed,
                     const struct op *op, i64 ts)
{
    i64 error_ns = error_of(log);

    return placed->ts + placed->doubt_ns + error_ns >= ts - op->dur_ns &&
           placed->ts - placed->doubt_ns - placed->entry.op.dur_ns - error_ns <= ts;
}

static bool is_identical(const struct placed *placed, const struct op *op, i64 ts)
{
    return llabs(placed->ts - ts) < SECOND && placed->entry.op.dur_ns == op->dur_ns &&
           !strcmp(placed->entry.name, op->name);
}

static bool is_similar(const struct aligned_log *log, const struct placed *placed,
                       const struct op *op)
{
    i64 logged_ns = placed->entry.op.dur_ns;
    i64 margin_ns = op->dur_ns / 5 + OVERHEAD_NS;

    /* Of all that is concurrent, the probes tell only of whole cycles. */
    if (op->concurrent && (!strstr(placed->entry.name, " Collection") || op->context >= 0))
        return false;
    if (log->pid == UNMEASURED || op->concurrent)
        return llabs(logged_ns - op->dur_ns) <= margin_ns + op->concurrent * 2 * placed->doubt_ns;
    /* A collection's probes lie within what the log times, and a safepoint's around it. */
    return op->kind == OP_GC ? logged_ns >= op->dur_ns - margin_ns
                             : logged_ns <= op->dur_ns + OVERHEAD_NS;
}

static bool is_alike(const struct placed *placed, const struct op *op)
{
    return placed->entry.op.kind == op->kind && placed->entry.op.concurrent == op->concurrent;
}

bool twin_is(const struct aligned_log *log, const struct placed *placed, const struct op *op,
             i64 ts)
{
    return is_alike(placed, op) && (is_identical(placed, op, ts) ||
                                    (overlaps(log, placed, op, ts) && is_similar(log, placed, op)));
}

/* A thread can lose its CPU between timing a pause and stamping the line. */
static bool is_displaced(const struct aligned_log *log, const struct placed *placed,
                         const struct op *op, i64 ts)
{
    i64 excess_ns = placed->entry.op.dur_ns - op->dur_ns;

    return log->pid != UNMEASURED && op->kind == OP_GC && !op->concurrent && !placed->given &&
           is_alike(placed, op) && llabs(placed->ts - ts) < MAX_DELAY_NS &&
           excess_ns >= -MICROSECOND && excess_ns <= op->dur_ns / 20 + OVERHEAD_NS;
}

struct placed *twin_find(const struct aligned_log *log, const struct op *op, i64 ts)
{
    struct placed *displaced = NULL;
    struct placed *similar = NULL;

    vec_for_each (placed, &log->window) {
        if (!displaced && !placed->settled && is_displaced(log, placed, op, ts))
            displaced = placed;
        if (placed->settled || !twin_is(log, placed, op, ts))
            continue;
        /* A collection with no cycle has the probes' name, so none further on is identical. */
        if (is_identical(placed, op, ts) || (op->kind == OP_GC && op->context < 0))
            return placed;
        if (!similar)
            similar = placed;
    }
    return similar ? similar : displaced;
}

static i64 either(i64 first, i64 second)
{
    return first == UNMEASURED ? second : first;
}

struct op twin_combine(struct log_entry *twin, const struct op *op)
{
    const struct op *logged = entry_op(twin);
    struct op both = *op;

    if (strcmp(logged->name, "Safepoint") != 0)
        both.name = logged->name;
    /* ZGC's cycles are logged to the millisecond. */
    if (!op->concurrent)
        both.dur_ns = logged->dur_ns;
    both.cause = logged->cause;
    both.reason = logged->reason;
    both.context = logged->context;
    both.reach_ns = either(logged->reach_ns, op->reach_ns);
    both.heap_before = either(op->heap_before, logged->heap_before);
    both.heap_after = either(op->heap_after, logged->heap_after);
    return both;
}

void twin_settle_pauses(struct aligned_log *log, const struct op *safepoint, i64 ts,
                        const struct placed *twin)
{
    vec_for_each (placed, &log->window) {
        const struct op *op = &placed->entry.op;

        if (placed == twin)
            return;
        if (placed->given || op->kind != OP_GC || op->concurrent ||
            op->dur_ns > safepoint->dur_ns + MICROSECOND || !overlaps(log, placed, safepoint, ts) ||
            placed->ts - placed->doubt_ns > ts + error_of(log))
            continue;
        placed->ts = ts;
        placed->settled = true;
        if (!twin)
            return;
    }
}
