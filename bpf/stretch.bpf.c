/* The arithmetic of open stretches, apart so that the verifier checks it once for each program. */
#include "stretch.h"

__noinline int stretch_describe(const struct stretch *whole, u32 began, i64 throttled_ns,
                                i64 excess, struct open_stretch *open)
{
    if (!whole || !open)
        return 0;

    /* The end of a stretch is run time on a CPU, and queued time off one. */
    struct stretch part = *whole;
    i64 from_run = clamp_i64(excess, 0, part.run_ns);
    i64 from_queued = clamp_i64(excess - from_run, 0, part.queued_ns);

    part.run_ns -= from_run;
    part.queued_ns -= from_queued;
    part.rest_ns -= clamp_i64(excess - from_run - from_queued, 0, part.rest_ns);
    account_add(open->ns, &part, began, throttled_ns);

    open->state = began;
    if (began != STATE_RUN && part.queued_ns)
        open->state = throttled_ns >= part.queued_ns ? STATE_THROTTLED : STATE_WAIT;
    return 0;
}
