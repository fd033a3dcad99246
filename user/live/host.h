/* What this host has of what tidemark needs. */
#pragma once

#include "base/alloc.h"
#include "settings.h"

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

/* Sets where preempt_count is and how it is laid out. Returns 0 or FAILED. */
int host_find_preempt_count(struct settings *settings);
