/*
 * The filter's bitmap. A tid's low 16 bits, reversed, are its index, so threads that start together
 * land on different cache lines. A clear bit rules a thread out. Up to 64 tids share each bit, so a
 * set one is confirmed in the thread's own state.
 */
#pragma once

#include "types.h"

#define BITMAP_BITS 65536

struct bitmap {
    u64 words[BITMAP_BITS / 64];
};

/* With a tid in each half, this indexes both threads of a switch for the price of one. */
INLINE u32 reverse_bits(u32 bits)
{
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    bits = (bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f);
    return __builtin_bswap32(bits);
}

INLINE u16 bitmap_index(u32 tid)
{
    return reverse_bits(tid) >> 16;
}

INLINE bool bitmap_test(const struct bitmap *bitmap, u16 index)
{
    return bitmap->words[index / 64] >> index % 64 & 1;
}
