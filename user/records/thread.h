/* Threads as every view sees them, and the table in which a source keeps them. */
#pragma once

#include "account.h"
#include "base/map.h"

/* The pid or tid of a thread outside tidemark's pid namespace. Formats show it as unmeasured. */
#define NO_ID (-1)

struct identity {
    u64 id; /* unique in a run and never 0, unlike a tid, which is reused and can change in exec */
    i32 pid;
    i32 tid;
    i32 ppid;
    u32 uid;                 /* effective */
    char comm[COMM_SIZE];    /* terminated, and otherwise any bytes */
    char process[COMM_SIZE]; /* the name of its process */
    const char *cgroup;      /* a path, valid while a thread is in it; NULL without WANT_CGROUPS */
    bool selected;           /* false for a neighbour, which is there only to be blamed */
};

struct thread {
    struct identity who;
    u32 index;        /* small, and reused after EVENT_EXIT: for a view's own array of threads */
    enum state state; /* since the last event about it; STATE_UNKNOWN without WANT_SWITCHES */
    i32 cpu;          /* where it runs, is queued or last ran */
    i64 since;        /* when `state` began, or when it came into view */
};

INLINE i64 id_or_unmeasured(i32 id)
{
    return id == NO_ID ? UNMEASURED : id;
}

/* "run", "stolen", "wait", "throttled", "sleep", "blocked", "dead" or "unknown". */
const char *state_name(enum state state);

struct event;
struct threads;

struct threads *threads_new(void);
void threads_free(struct threads *threads);
struct thread *threads_find(const struct threads *threads, u64 id);

/* A new thread in STATE_UNKNOWN. Its address is fixed until it is removed. */
struct thread *threads_add(struct threads *threads, const struct identity *who);
void threads_remove(struct threads *threads, struct thread *thread);

/* Indexes are below threads_limit(). threads_at() is NULL for a free one. */
u32 threads_limit(const struct threads *threads);
struct thread *threads_at(const struct threads *threads, u32 index);

/*
 * Brings the threads up to date with an event: state, cpu and since, the new identity of an
 * EVENT_CHANGE or EVENT_EXEC, removal on EVENT_EXIT. A source calls it when its reader has finished
 * with the event, so a view always sees threads as they were just before.
 */
void threads_apply(struct threads *threads, const struct event *event);

/* Whether an EVENT_GAP is still open, so that no stretch off a CPU can be trusted. */
bool threads_in_gap(const struct threads *threads);
