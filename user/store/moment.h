/* The times that --from and --to name. */
#pragma once

#include "records/event.h"

/* A time on a clock whose offset may change in the course of a recording. */
struct moment {
    enum clock_name clock; /* not CLOCK_NAME_RELATIVE */
    i64 ns;
};

/* The same on CLOCK_MONOTONIC, while the clocks have these offsets. */
INLINE i64 moment_ts(const struct moment *moment, i64 realtime_offset_ns, i64 boottime_offset_ns)
{
    i64 offset = moment->clock == CLOCK_NAME_BOOTTIME ? boottime_offset_ns : 0;

    return moment->ns - (moment->clock == CLOCK_NAME_REALTIME ? realtime_offset_ns : offset);
}

/*
 * Reads the value of `flag`: an offset, a time on run->clock, or a wall-clock time. `end_ts` is
 * UNMEASURED for a pipe. Returns 0 or BAD_USAGE.
 */
int moment_parse(struct moment *moment, const char *flag, const char *text, const struct run *run,
                 i64 end_ts);
