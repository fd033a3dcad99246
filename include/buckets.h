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

/* BPF has no instruction for this, and branches on a duration predict badly. */
INLINE u32 floor_log2(u64 value)
{
#ifdef __bpf__
    u64 log = 0;

    if (UNLIKELY(value >> 32)) {
        value >>= 32;
        log = 32;
    }
#pragma unroll
    for (u32 power = 4; power >= 2; power--) {
        u64 shift = ((1ULL << (1 << power)) - 1) - value;

        PIN(shift);
        shift = shift >> 63 << power;
        PIN(shift);
        value >>= shift;
        log |= shift;
    }
    /* Two bits of the answer for each of the 16 values that are left. */
    return log | (0xffffaa50ULL >> 2 * value & 3);
#else
    return 63 - __builtin_clzll(value);
#endif
}

/* `ns` is not negative. */
INLINE u32 bucket_of(i64 ns)
{
    u32 shift = floor_log2((u64)ns | 4) - 2;
    u64 bucket = shift * 4ULL + ((u64)ns >> shift);

    return LIKELY(bucket < BUCKET_COUNT) ? bucket : BUCKET_COUNT - 1;
}

/* The least duration in a bucket. bucket_floor(bucket + 1) is just past its greatest. */
INLINE i64 bucket_floor(u32 bucket)
{
    return bucket < 4 ? bucket : (4LL + bucket % 4) << (bucket / 4 - 1);
}
