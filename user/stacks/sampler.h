/* Stack sampling for a live run. It gives EVENT_STACK events: see records/stack.h. */
#pragma once

#include "records/source.h"
#include "records/stack.h"

#define SAMPLER_DEFAULT_FREQUENCY 99

struct sampler_options {
    bool on_cpu;
    i64 frequency;     /* samples a second on each CPU; 0: SAMPLER_DEFAULT_FREQUENCY */
    const char *event; /* perf's name; NULL: cpu-clock */
    bool off_cpu;
    bool wakers;      /* needs off_cpu */
    bool names_later; /* a sample's stack may be a stand-in, until sampler_redeem() */
};

/*
 * Adds the `want` bits that these samples need and, unless the source is a recording, the probe
 * that takes them. Returns 0 or BAD_USAGE.
 */
int sampler_add(struct source_config *config, const struct sampler_options *options);

/* After EVENT_END: the real stack for that of any sample. Equal results have equal addresses. */
const struct stack *sampler_redeem(const struct source_config *config, const struct stack *stack);
