/* The outputs of `why`. */
#pragma once

#include "base/out.h"
#include "views/delays.h"
#include "views/stalls.h"

struct answer {
    const struct run *run;
    const struct event *end;
    const struct stall *stalls; /* the worst first */
    size_t stall_count;
    const struct delay *const *delays; /* the longest first */
    size_t delay_count;
    size_t delays_left_out;
    const struct event *notices; /* EVENT_LOST and EVENT_TRIGGER, in order, with no thread */
    size_t notice_count;
};

/* Each writes all that follows the `start` record. */
void answer_write_text(struct out *out, const struct answer *answer);
void answer_write_json(struct out *out, const struct answer *answer);
