/* perf's names for software and hardware events. */
#pragma once

#include <linux/perf_event.h>

/*
 * Fills in a zeroed `attr` for a name such as "cycles", "LLC-load-misses", "r01c2" or
 * "instructions:u". Returns 0 or BAD_USAGE.
 */
int perf_name_parse(const char *name, struct perf_event_attr *attr);
