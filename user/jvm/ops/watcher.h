/*
 * Keeps probes on the selected processes. It has a thread of its own, since it must answer a new
 * JVM within milliseconds, and the kernel takes far longer to remove a probe than a reader can
 * wait.
 */
#pragma once

#include "jvm/ops/span.h"

struct tidemark_bpf;
struct watcher;

/* `spans` must outlive it. */
struct watcher *watcher_new(struct tidemark_bpf *bpf, const span_list *spans);

/* Removes the probes. Accepts NULL. */
void watcher_free(struct watcher *watcher);

/* Before the start: a process that is about to exec `program`, a name as execvp() takes it. */
void watcher_expect(struct watcher *watcher, i32 pid, const char *program);

/* A process is selected, or no longer is. Without `is_jvm` it may still be one. */
void watcher_add(struct watcher *watcher, i32 pid, bool is_jvm);
void watcher_remove(struct watcher *watcher, i32 pid, bool ended);

/* Probes what it has been told of so far, and goes on in its thread. Returns 0 or FAILED. */
int watcher_start(struct watcher *watcher);
void watcher_stop(struct watcher *watcher);

struct watcher_findings {
    i64 jvms;
    u64 points;   /* of spans: bit span_cookie() */
    bool refused; /* the kernel refused a probe, and the user has been told */
};

struct watcher_findings watcher_findings(struct watcher *watcher);
