/* Putting what many CPUs and probes send into one order of time. */
#pragma once

#include "types.h"

struct merge;

/* What the merge orders: any record that begins like the timeline's messages. */
struct timed {
    u16 type;
    u16 size;
    u32 unused;
    i64 ts;
};

struct merge *merge_new(int lanes);
void merge_free(struct merge *merge);

/* Gives back the room that a backlog took. */
void merge_shed(struct merge *merge);

/* Copies records to the end of a lane, in which they are in order already. */
void merge_append(struct merge *merge, int number, const void *records, size_t size);

/*
 * Copies one record that belongs to no lane. At equal times, these come first, as they were added.
 */
void merge_insert(struct merge *merge, const void *record);

/*
 * The next record if its time is at most `limit`, with its lane's number or -1. It is valid until
 * the next call of this function, merge_append() or merge_shed().
 */
const struct timed *merge_next(struct merge *merge, i64 limit, int *number);
