/* The mounted cgroup hierarchies, v1 and v2, and finding a cgroup in them. */
#pragma once

#include "settings.h"

/*
 * Adds to the settings' filters the cgroup at `path`: a folder, or a path as /proc/PID/cgroup shows
 * it. Returns 0, FAILED or BAD_USAGE.
 */
int hierarchy_add_filter(struct settings *settings, const char *path);

/* Chooses the hierarchy that names threads' cgroups: the first filter's, or the one with quotas. */
void hierarchy_choose_naming(struct settings *settings);
