/* Histogram buckets for durations: four to each power of two, so none is over 25% wide. */
#pragma once

#include "types.h"

/* The last bucket takes everything from 32 minutes up. */
#define BUCKET_COUNT 160

enum histogram_kind {
    HISTOGRAM_WAIT,  /* each wait for a CPU, without throttled time */
    HISTOGRAM_SLICE, /* each stay on a CPU */
    HISTOGRAM_OFF,   /* each stretch between two stays */
    HISTOGRAM_KINDS,
};

#ifndef __bpf__
INLINE u32 floor_log2(u64 value)
{
    return 63 - __builtin_clzll(value);
}
#endif

/* Shifts `value` right by 2^power bits if it is over `limit`, with no branch. Returns the shift. */
INLINE u64 shift_down(u64 *value, u64 limit, int power)
{
    u64 shift = limit - *value;

    PIN(shift);
    shift = shift >> 63 << power;
    PIN(shift);
    *value >>= shift;
    return shift;
}

/* bucket_of() for BPF, which cannot count leading zeros. Branches on a duration predict badly. */
INLINE u64 bucket_by_shifts(u64 ns)
{
    u64 octaves = 0;

    if (UNLIKELY(ns >> 18)) {
        ns = min_i64((i64)ns, (1LL << (BUCKET_COUNT / 4 + 1)) - 1);
        octaves = shift_down(&ns, (1ULL << 34) - 1, 4) + 16;
        ns >>= 16;
    }
    octaves += shift_down(&ns, (1 << 10) - 1, 3);
    octaves += shift_down(&ns, (1 << 6) - 1, 2);

    /* Two bits for each value of ns / 4: the shift that leaves three bits of it. */
    u64 last = 0xffffaa50ULL >> (ns >> 1 & 30) & 3;

    return (octaves + last) * 4 + (ns >> last);
}

/* `ns` is not negative. */
INLINE u32 bucket_of(i64 ns)
{
#ifdef __bpf__
    return bucket_by_shifts(ns);
#else
    u32 shift = floor_log2((u64)ns | 4) - 2;

    return min_i64(shift * 4LL + (ns >> shift), BUCKET_COUNT - 1);
#endif
}

/* The least duration in a bucket. bucket_floor(bucket + 1) is just past its greatest. */
INLINE i64 bucket_floor(u32 bucket)
{
    return bucket < 4 ? bucket : (4LL + bucket % 4) << (bucket / 4 - 1);
}
