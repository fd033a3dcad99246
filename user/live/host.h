/* What this host has of what tidemark needs. */
#pragma once

#include "base/alloc.h"
#include "types.h"

struct finding {
    const char *name;
    bool required;
    bool present;
    const char *detail; /* what it gives, or what to do about its absence */
};

typedef VEC(struct finding) findings;

void host_examine(findings *found);

/* The cheap part of that, to do before loading. Returns 0 or FAILED. */
int host_require_basics(void);

/* Says why the programs did not load. Returns FAILED. */
int host_explain_failure(int error);

/* Marks the CPUs that are online now, of the first `limit`, and returns their number. */
int host_online_cpus(bool *online, int limit);

bool host_in_pid_namespace(void);

/* Where x86 keeps a CPU's preempt_count, from its run queue. Returns 0 or FAILED. */
int host_preempt_count_offset(i64 *offset);
