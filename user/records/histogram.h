/* Counts by bucket. Only the powers of two that are in use take room, and NULL is empty. */
#pragma once

#include "buckets.h"

#define OCTAVE_COUNT (BUCKET_COUNT / 4)

struct histogram {
    u8 place[OCTAVE_COUNT]; /* of each octave in `octaves`, plus one; 0 for one that has none */
    u32 used;
    u64 octaves[][4];
};

INLINE u64 histogram_count(const struct histogram *histogram, u32 bucket)
{
    u32 place = histogram ? histogram->place[bucket / 4] : 0;

    return place ? histogram->octaves[place - 1][bucket % 4] : 0;
}

/* Makes room for an octave that has none, and returns its place. */
u32 histogram_grow(struct histogram **histogram, u32 octave);

/* Adding may move a histogram. free() ends it. */
INLINE void histogram_add(struct histogram **histogram, u32 bucket, u64 count)
{
    u32 place = *histogram ? (*histogram)->place[bucket / 4] : 0;

    if (UNLIKELY(!place))
        place = histogram_grow(histogram, bucket / 4);
    (*histogram)->octaves[place - 1][bucket % 4] += count;
}

void histogram_merge(struct histogram **sum, const struct histogram *part);
u64 histogram_total(const struct histogram *histogram);

/* The bucket of the Nth shortest duration. `rank` is from 1 to the total. */
u32 histogram_bucket_at(const struct histogram *histogram, u64 rank);
