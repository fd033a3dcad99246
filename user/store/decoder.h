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

struct decoder;

/* The decoder adds to `threads` those that events mention, and keeps the offsets of `run` right. */
struct decoder *decoder_new(struct run *run, struct threads *threads, bool with_stacks);
void decoder_free(struct decoder *decoder);

/* Takes the chunk that `input` gave last. Returns false if it is malformed. */
bool decoder_load(struct decoder *decoder, struct input *input, const struct chunk *chunk);

/* Gives a thread of the chunk's table. Returns false past the last. */
bool decoder_thread(struct decoder *decoder, size_t place, struct thread_record *record);

/* NULL if there is none at this place, or stacks are not read. */
const struct stack *decoder_stack(const struct decoder *decoder, u32 place);

/* Returns 1, 0 at the end of the chunk, or -1 if the rest of it is malformed. */
int decoder_next(struct decoder *decoder, struct played *played);

/* How many events of the chunk have been read. */
u32 decoder_events(const struct decoder *decoder);

/* Drops the rest of the chunk. */
void decoder_finish(struct decoder *decoder);

/* Frees what holds the chunk. Texts, frames and stacks stay. */
void decoder_unload(struct decoder *decoder);

/* The memory that texts, frames and stacks have taken so far. */
size_t decoder_interned(const struct decoder *decoder);
