/* Threads of the sampler's own. */
#pragma once

#include <pthread.h>

/* Starts one that takes no signals. Returns 0 or FAILED. */
int worker_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context);
