/*
 * The perf events of -e: one for each CPU, which the switch hook reads and shares out to threads.
 */
#pragma once

#include "live/kernel.h"

struct counters;

/* Checks the names. Returns 0 or BAD_USAGE. */
int counters_new(struct counters **made, const text_list *names);
void counters_free(struct counters *counters);

/* Opens the events on CPUs that have come online, and says at first which ones this host lacks. */
int counters_follow_cpus(struct counters *counters, struct kernel *kernel);

/* A bit for each event that this host cannot count. */
unsigned counters_missing(const struct counters *counters);

/*
 * Whether BPF may read an event's times with its count. Some stable 6.12 kernels lost that helper.
 */
bool counters_have_times(void);

bool counters_have_hardware(void);
