/*
 * Keeps probes on the selected processes. It has a thread of its own, since it must answer a new
 * JVM within milliseconds, and the kernel takes far longer to remove a probe than a reader can
 * wait.
 */
#pragma once

#include "jvm/ops/target.h"

struct tidemark_bpf;
struct watcher;

/* `spans` must outlive it. */
struct watcher *watcher_new(struct tidemark_bpf *bpf, const span_list *spans,
                            bool children_stay_selected);

/* Waits until the probes are gone. Accepts NULL. */
void watcher_free(struct watcher *watcher);

/* Before the start: a process that is about to exec `program`, a name as execvp() takes it. */
void watcher_expect(struct watcher *watcher, i32 pid, const char *program);

enum arrival {
    ARRIVAL_BORN, /* the hints tell of it, unless they are lost */
    ARRIVAL_SEEN, /* it may be a JVM */
    ARRIVAL_JVM,
};

/* A process has been selected since `ts`, which is 0 before the start; or it no longer is. */
void watcher_add(struct watcher *watcher, i32 pid, i64 ts, enum arrival arrival);
void watcher_remove(struct watcher *watcher, i32 pid, i64 ts, bool ended);

/* Probes what it has been told of so far, and goes on in its thread. Returns 0 or FAILED. */
int watcher_start(struct watcher *watcher);

/* Settles the findings. The thread goes on to remove the probes. */
void watcher_stop(struct watcher *watcher);

struct watcher_findings {
    i64 jvms;
    u64 points;   /* of spans, in any process */
    bool refused; /* the kernel refused a probe, and the user has been told */
};

struct watcher_findings watcher_findings(struct watcher *watcher);

/* One stretch that holds all that has gone unobserved since the last call. */
struct unobserved watcher_take_unobserved(struct watcher *watcher);
