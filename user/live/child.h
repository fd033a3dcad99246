/* PROGRAM: started, held before its exec until tracing is ready, and waited for. */
#pragma once

#include "records/source.h"

struct child;

/* Looks up the user of --run-as. Starts nothing yet. */
int child_new(struct child **made, const struct source_config *config);

/* Ends it if it still runs, and waits a moment for that. */
void child_free(struct child *child);

int child_fork(struct child *child);

/* Lets it exec. Fails if that does. */
int child_release(struct child *child);

int child_pid(const struct child *child);

/* Becomes readable when it has exited. */
int child_fd(const struct child *child);

/* Whether it has exited; if so, its status as a shell would give it. */
bool child_reap(struct child *child, int *status);
