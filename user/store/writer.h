/* Cuts a stream of events into chunks, with a keyframe now and then. */
#pragma once

#include "base/out.h"
#include "records/source.h"
#include "store/chunk.h"

/* Takes each chunk as it is finished. The chunk is valid only during the call. */
typedef void chunk_sink(void *context, const struct chunk *chunk);

struct writer;

/* `source` has given EVENT_START, and keeps a table of threads. */
struct writer *writer_new(const struct source *source, chunk_sink *sink, void *context);
void writer_free(struct writer *writer);

/* Any event but EVENT_START, _END and _REPORT. A sample's stack is from pool_stack(). */
void writer_add(struct writer *writer, const struct event *event);

/* Finishes the chunk in hand. */
void writer_flush(struct writer *writer);

/* Has a keyframe come before the next chunk of events. A sink may call it. */
void writer_ask_keyframe(struct writer *writer);

/* The events added so far. */
i64 writer_events(const struct writer *writer);

/* A file is this opening, chunks from the start or from a keyframe on, and this ending.
 * `duration_ns` is the length that the run is meant to have, or 0. */
void writer_put_opening(struct writer *writer, struct out *out, const struct run *run,
                        i64 first_serial, i64 duration_ns);

/* `end` is the source's EVENT_END, or NULL if the run goes on. */
void writer_put_ending(struct writer *writer, struct out *out, i64 ts, const struct event *end);
