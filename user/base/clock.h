/* Reading the system's clocks. */
#pragma once

#include <time.h>

#include "types.h"

INLINE i64 clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* Every time inside tidemark is on this clock. */
INLINE i64 now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}
