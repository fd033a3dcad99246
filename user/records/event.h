/* The stream that every source gives and every view takes. */
#pragma once

#include "records/thread.h"

enum event_type {
    EVENT_START,   /* always first; source->run is complete */
    EVENT_END,     /* always last */
    EVENT_TICK,    /* all before `ts` has been given: flush. run->*_offset_ns may have changed */
    EVENT_REPORT,  /* the totals of one interval */
    EVENT_PRESENT, /* `thread` exists: at the start, after a gap, on entering the selection, and at
                      the end. It may be known already */
    EVENT_FORK,    /* `thread` is new, and asleep until the EVENT_WAKE that starts it */
    EVENT_EXEC,
    EVENT_CHANGE, /* a new name, cgroup, user or selection */
    EVENT_EXIT,   /* follows the thread's last switch */
    EVENT_SWITCH,
    EVENT_WAKE,
    EVENT_MIGRATE,
    EVENT_GAP,  /* events of `cpu` are missing from here to the next EVENT_LOST that closes it */
    EVENT_LOST, /* stamped at the end of what was lost */
    EVENT_STACK,
    EVENT_OP,
    EVENT_TRIGGER, /* what made a flight recorder write: `text` says why; `thread` may be NULL */
};

enum end_reason {
    END_DURATION,
    END_SIGNAL,
    END_TARGET_EXIT,
    END_OF_INPUT,
    END_ERROR,
};

/* No source gives more growth than this, either way, so sums of it cannot overflow. */
#define GROWTH_LIMIT (1LL << 56)

/* How a thread's clocks grew since its last switch, EVENT_FORK or EVENT_PRESENT. */
struct growth {
    i64 run_ns;
    i64 queued_ns;
    i64 throttled_ns; /* a part of queued_ns */
};

/* event->thread is the one that leaves the CPU. NULL, there or in `next`, is the idle task. */
struct switch_event {
    struct thread *next;
    enum state prev_state; /* STATE_WAIT, _THROTTLED, _SLEEP, _BLOCKED or _DEAD */
    bool voluntary;        /* as the kernel counts it */
    /* The growth of the two threads' clocks, for account_advance(). */
    i64 prev_run_ns;
    i64 next_queued_ns;
    i64 next_throttled_ns;
    /* The CPUs that `next` may use, from cpu / 64 * 64 up. 0 when it queued for under 100 µs. */
    u64 next_allowed;
};

struct event {
    enum event_type type;
    i32 cpu; /* -1 when it has none */
    i64 ts;  /* CLOCK_MONOTONIC of the traced host; never less than the one before */
    struct thread *thread;
    union {
        struct switch_event sw;
        struct {
            /* Can come just before the switch that puts the thread to sleep, or wake one that
             * then never leaves its CPU. */
            struct thread *waker; /* NULL unless WAKE_BY_THREAD */
            enum wake_context context;
        } wake;
        struct {
            i32 from;
            i32 to;
        } migrate;
        struct {
            enum state state;     /* on event->cpu */
            struct growth growth; /* zeros when its state was STATE_UNKNOWN */
        } present;
        struct thread *parent;       /* EVENT_FORK; may be NULL */
        const struct identity *next; /* EVENT_EXEC, EVENT_CHANGE: what it becomes */
        struct {
            const char *what; /* "events", "threads", "switches", "stacks", ... */
            i64 count;        /* UNMEASURED when even that is unknown */
            i64 dur_ns;
            bool closes_gap;
        } lost;
        struct {
            enum end_reason reason;
            i64 dur_ns;
            i64 lost;    /* the sum of all EVENT_LOST counts */
            i64 clamped; /* negative durations, from CPUs whose clocks differ, taken as 0 */
            int status;  /* the exit status of PROGRAM, or 0 */
        } end;
        const struct report *report;
        const struct sample *sample; /* records/stack.h */
        const struct op *op;         /* records/op.h */
        const char *text;
    };
};

enum clock_name {
    CLOCK_NAME_MONOTONIC,
    CLOCK_NAME_REALTIME,
    CLOCK_NAME_BOOTTIME,
    CLOCK_NAME_RELATIVE,
};

/* What holds for a whole run. */
struct run {
    char kernel[65];
    i32 cpus;      /* online at the start */
    i32 cpu_limit; /* every CPU number is below it */
    unsigned has;  /* the WANT_* flags that the stream fulfils */
    i64 start_ts;
    i64 origin_ts; /* zero of the relative clock: the trigger, or the start */
    i64 realtime_offset_ns;
    i64 boottime_offset_ns;
    enum clock_name clock; /* the one that output uses */
};

/* A time on the clock that the user chose. */
INLINE i64 run_time(const struct run *run, i64 ts)
{
    switch (run->clock) {
    case CLOCK_NAME_REALTIME:
        return ts + run->realtime_offset_ns;
    case CLOCK_NAME_BOOTTIME:
        return ts + run->boottime_offset_ns;
    case CLOCK_NAME_RELATIVE:
        return ts - run->origin_ts;
    default:
        return ts;
    }
}

/* Indexed by the enums above, and ended by NULL. */
extern const char *const clock_names[];
extern const char *const end_reason_names[];
extern const char *const wake_context_names[];
