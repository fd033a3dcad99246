/* A time as a person looks for it in a log. */
#pragma once

#include "base/text.h"
#include "records/event.h"

/* All zeros is ready. It keeps the text of the last whole second, which is the slow part. */
struct stamp {
    i64 second;
    int length;
    char text[sizeof(struct time_text)];
};

/* Seconds on the run's clock, or the local date and time on the realtime one; to a microsecond. */
const char *stamp_text(struct stamp *stamp, const struct run *run, i64 ts);
