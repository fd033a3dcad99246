/* A live run's parts. session.c sets them up and takes them down; live.c reads events from them. */
#pragma once

#include "live/child.h"
#include "live/control.h"
#include "live/counters.h"
#include "live/meter.h"
#include "live/timeline.h"

struct session {
    const struct source_config *config;
    struct run run;
    struct kernel *kernel;
    struct feed feed;
    struct counters *counters;
    struct control *control;   /* NULL without --control */
    struct child *child;       /* NULL without PROGRAM */
    struct meter *meter;       /* with WANT_TOTALS */
    struct timeline *timeline; /* without */
};

struct live;

/* On return, tracing has begun at run.start_ts and PROGRAM runs. Close it after a failure too. */
int session_open(struct session *session, const struct source_config *config, struct live *live);
void session_close(struct session *session);

/* Catches up with CPU hotplug and with steps of the wall clock. */
int session_refresh(struct session *session);

/* Returns to the system the memory that a burst of threads or a slow reader made it take. */
void session_shed(struct session *session);

/* Whether there is nothing left to trace; if so, PROGRAM's exit status, or 0. */
bool session_targets_gone(struct session *session, int *status);

/* Sleeps until `ts`, or until something happens that may end the run. */
void session_wait(struct session *session, i64 ts);
