#include "filter.h"

__noinline int bit_tidy(u32 tid)
{
    u16 index = bitmap_index(tid);
    u32 *word = settings.filtering ? holders_word(index) : NULL;
    u32 holders = holders_one(index) * 0xff;

    if (!word || READ_ONCE(*word) & holders)
        return 0;

    struct bitmap *bitmap = bpf_map_lookup_elem(&bitmaps, &(u32){0});

    if (!bitmap)
        return 0;
    __sync_fetch_and_and(&bitmap->words[index / 64], ~(1ULL << index % 64));
    /* A thread that took hold just now saw the bit set, and left it. */
    if (READ_ONCE(*word) & holders)
        __sync_fetch_and_or(&bitmap->words[index / 64], 1ULL << index % 64);
    return 0;
}
