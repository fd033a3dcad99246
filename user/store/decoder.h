/* The columns of one chunk back into events. Nothing in them is trusted. */
#pragma once

#include "records/op.h"
#include "store/input.h"
#include "store/layout.h"

/* An event with room for what it points to. */
struct played {
    struct event event;
    bool made; /* not recorded, but made up from what was, to begin or end a part */
    union {
        struct identity next;
        struct sample sample;
    };
};

/* A thread in the table of the chunk. */
struct entry {
    struct thread *thread; /* NULL before its first event, and after its last */
    i64 on_ts;
    i64 ready_ts;
    struct thread_record record;
};

struct decoder;

/* The decoder adds to `threads` those that events mention, and keeps the offsets of `run` right. */
struct decoder *decoder_new(struct run *run, struct threads *threads, bool with_stacks);
void decoder_free(struct decoder *decoder);

/* Takes the chunk that `input` gave last. Returns false if it is malformed. */
bool decoder_load(struct decoder *decoder, struct input *input, const struct chunk *chunk);

const struct entry *decoder_table(const struct decoder *decoder, size_t *count);

/* NULL if there is none at this place, or stacks are not read. */
const struct stack *decoder_stack(const struct decoder *decoder, u32 place);

/* Returns 1, 0 at the end of the chunk, or -1 if the rest of it is malformed. */
int decoder_next(struct decoder *decoder, struct played *played);

/* Drops the rest of the chunk, and returns how many of its events were read. */
u32 decoder_finish(struct decoder *decoder);

/* The memory that texts, frames and stacks have taken so far. */
size_t decoder_interned(const struct decoder *decoder);
