/* Threads' cgroups, in any hierarchy. These take the address of a task, from address_of(). */
#pragma once

#include "core.h"

/* Whether the task is in or below one of the cgroups of the selection. */
int cgroup_selects(u64 task_address);

/* The key of the cgroup that the task is reported under. The loader is told its path if need be. */
u64 cgroup_identify(u64 task_address);
