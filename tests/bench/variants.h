/* What variants.bpf.c times, for its loader. */
#pragma once

#include "types.h"

enum variant {
    VARIANT_NOTHING,
    VARIANT_PLAIN,
    VARIANT_REVERSED,
    VARIANT_PER_CPU,
    VARIANT_ATOMIC,
    VARIANT_COUNT,
};

struct timings {
    u64 ns[VARIANT_COUNT];
    u64 samples[VARIANT_COUNT];
    u64 switches;
    u64 hits;
    u64 forks;
};
