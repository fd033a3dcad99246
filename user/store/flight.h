/* The flight recorder: the latest chunks in memory, and a file of them whenever a trigger fires. */
#pragma once

#include "records/source.h"
#include "store/shelf.h"
#include "store/trigger.h"

struct flight_options {
    i64 last_ns;
    i64 after_ns;
    i64 memory; /* bytes of chunks */
    VEC(struct trigger) triggers;
    /* Where files go: onto a shelf, or a single one into a stream. */
    struct shelf *shelf;
    struct out *stream;
};

struct flight;

/* `source` has given EVENT_START. */
struct flight *flight_new(const struct flight_options *options, const struct source *source);
void flight_free(struct flight *flight);

/* Each later event, EVENT_END too. An EVENT_TRIGGER fires like any condition. */
void flight_add(struct flight *flight, const struct event *event);

/* The files written, and those that could not be. */
i64 flight_written(const struct flight *flight);
i64 flight_failed(const struct flight *flight);
