/* Events into the columns of one chunk. A chunk refers to nothing outside itself. */
#pragma once

#include "store/chunk.h"
#include "store/trail.h"

struct encoder;

struct encoder *encoder_new(const struct run *run, struct trails *trails);
void encoder_free(struct encoder *encoder);

/* Empties the columns for a chunk that begins at `ts`. */
void encoder_begin(struct encoder *encoder, i64 ts);

/* Any event but EVENT_START, _END and _REPORT, no earlier than the last. */
void encoder_add(struct encoder *encoder, const struct event *event, i64 ts);

/* For a keyframe: puts a thread in the table, with the stack that it is held at. */
void encoder_add_thread(struct encoder *encoder, const struct thread *thread);

const byte_list *encoder_columns(const struct encoder *encoder);

/* The bytes in all columns. */
size_t encoder_size(const struct encoder *encoder);
