/*
 * Records: structs stored member by member, from one table that serves writing and reading.
 *
 * A record has its length in front. A reader ignores members after those it knows, and leaves
 * alone those that a record lacks, so a layout may grow at its end and in no other way.
 */
#pragma once

#include "base/map.h"
#include "records/event.h"
#include "records/stack.h"
#include "store/bytes.h"

struct member;

struct layout {
    const struct member *members;
    size_t count;
};

/* What the first chunk says. */
struct run_record {
    struct run run;
    char writer[32]; /* tidemark's version */
    i64 planned_ts;  /* where --duration was to end it, which it does a moment later; or 0 */
};

/* A thread in a chunk's table, as it was when the chunk began. */
struct thread_record {
    struct identity who;
    bool known; /* an event before the chunk has announced it */
    enum state state;
    i32 cpu;
    i64 since_ns; /* how long before the chunk's first_ts its state began */
    i64 mark_ns;  /* from then to the last event that gave its clocks' growth */
    /* Keyframes only: the stack that it left the CPU with. */
    u32 stack;
    enum state stack_state;
    i64 stack_weight;
};

struct sample_record {
    u32 stack; /* its place in the chunk's stacks, counted from 1 */
    struct sample sample;
};

/* How far the offsets are from those in the header of the chunk. */
struct tick_record {
    i64 realtime_offset_ns;
    i64 boottime_offset_ns;
};

extern const struct layout run_layout, end_layout, thread_layout, frame_layout;

/* An event other than a switch or a wake-up. */
struct event_kind {
    enum event_type type;
    bool needs_thread;
    struct layout layout;
};

/* NULL for a code that a later release added. */
const struct event_kind *event_kind_of(u8 code);

/* 0 for a type that has no record. */
u8 event_code_of(enum event_type type);

void record_put(byte_list *bytes, const struct layout *layout, const void *object);

/* What a reader interns, with a count that lets it refuse a file made to exhaust memory. */
struct pool {
    struct map map;
    size_t size;
};

const void *pool_intern(struct pool *pool, const void *bytes, size_t size);

/* Returns false, and marks the cursor bad, if a value is cut short or out of range. */
bool record_take(struct cursor *cursor, const struct layout *layout, void *object,
                 struct pool *pool);
