/* A timeline as the kernel's own tracepoints, which is what trace.dat and Perfetto both hold. */
#pragma once

#include "formats/fields.h"
#include "formats/timeline.h"

#define FTRACE_MAX_FIELDS 7

/* Above every real tid: for the time that a gap hides, and for threads of other pid namespaces. */
#define FTRACE_LOST_TID (1 << 22)

enum tracepoint_id {
    SCHED_SWITCH,
    SCHED_WAKING,
    SCHED_MIGRATE_TASK,
    SCHED_PROCESS_EXEC,
    SCHED_PROCESS_FREE,
    TASK_NEWTASK,
    TASK_RENAME,
    TIDEMARK_LOST,
    TIDEMARK_TRIGGER,
    TIDEMARK_OP,
    TRACEPOINT_COUNT,
};

enum ftrace_type {
    FTRACE_INT,
    FTRACE_LONG,
    FTRACE_COMM,
    FTRACE_TEXT,
};

struct ftrace_field {
    const char *name;
    enum ftrace_type type;
    u32 perfetto; /* its number in Perfetto's message */
};

struct tracepoint {
    const char *system;
    const char *name;
    u32 perfetto; /* its number in Perfetto's FtraceEvent; 0 for one of our own */
    struct ftrace_field fields[FTRACE_MAX_FIELDS + 1]; /* ended by one with no name */
    const char *print; /* the kernel's "print fmt"; NULL for name=value pairs */
};

/* Those of one system stand together. */
extern const struct tracepoint tracepoints[TRACEPOINT_COUNT];

struct ftrace_event {
    enum tracepoint_id id;
    i32 cpu;
    i32 tid;  /* that ran on the CPU */
    u8 flags; /* whether an interrupt did */
    union value values[FTRACE_MAX_FIELDS];
};

struct ftrace_cpu {
    const struct thread *running; /* NULL when idle, or not known */
    char idle_name[COMM_SIZE + 4];
};

struct ftrace {
    const struct timeline *timeline;
    struct ftrace_cpu *cpus;
};

void ftrace_init(struct ftrace *ftrace, const struct timeline *timeline);
void ftrace_free(struct ftrace *ftrace);

/* Takes every event. Returns whether it is shown as `result`, which points into the event. */
bool ftrace_convert(struct ftrace *ftrace, const struct event *event, struct ftrace_event *result);

/* A switch between two threads, either of which is idle when NULL. `state` is the kernel's. */
void ftrace_switch(const struct ftrace *ftrace, int cpu, const struct identity *prev, i64 state,
                   const struct identity *next, struct ftrace_event *result);

/* The tid that a thread has in an export. */
i32 ftrace_tid(const struct identity *who);
