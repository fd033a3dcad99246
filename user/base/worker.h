/* Threads beside the one that reads the source. */
#pragma once

#include <pthread.h>

/* Starts one that takes no signals. Returns 0 or FAILED. */
int worker_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context);

/*
 * For a thread whose work is short and cannot wait: puts it ahead of others, if it has the right.
 */
void worker_run_first(void);
