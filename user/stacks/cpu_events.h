/* The perf event on each CPU that runs the sampling program. */
#pragma once

#include <linux/perf_event.h>

#include "stacks/sampler.h"

struct bpf_link;
struct bpf_program;

struct cpu_events {
    struct perf_event_attr attr;
    const char *name;
    const struct bpf_program *program;
    int cpu_limit;
    struct bpf_link **links; /* by CPU; NULL for one that is offline */
    bool *online;
};

/* Returns 0 or BAD_USAGE. */
int cpu_events_choose(struct cpu_events *events, const struct sampler_options *options);

/* Whether a sample's period is in nanoseconds. */
bool cpu_events_are_clocks(const struct cpu_events *events);

/* Returns 0 or FAILED. */
int cpu_events_open(struct cpu_events *events, const struct bpf_program *program);

/* Follows CPUs that have come online or gone. */
void cpu_events_refresh(struct cpu_events *events);

/* May be called twice, or without opening. */
void cpu_events_close(struct cpu_events *events);
