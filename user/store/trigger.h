/* The conditions on which a flight recorder writes. */
#pragma once

#include "records/event.h"

struct trigger {
    int measure;
    i64 least_ns;
};

/* "wait>20ms". Returns 0 or BAD_USAGE. */
int trigger_parse(struct trigger *trigger, const char *text);

/* The duration with which an event of a selected thread meets the condition, or -1. */
i64 trigger_test(const struct trigger *trigger, const struct event *event);

/* The thread that such an event is about; may be NULL. */
struct thread *trigger_thread(const struct trigger *trigger, const struct event *event);

/* "wait of 31.2ms", allocated. */
char *trigger_describe(const struct trigger *trigger, i64 ns);
