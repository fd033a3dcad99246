/*
 * Writing the filter. Any CPU sets bits, in every CPU's copy. Only a CPU's own switch hook clears
 * them, on finding one that no thread holds, so a bit is never missing for a moment that matters.
 */
#pragma once

#include "core.h"

/* A byte for each bit: how many watched threads share it. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, u32[BITMAP_BITS / 4]);
} bit_holders SHARED_MAP;

INLINE u32 *holders_word(u16 index)
{
    u32 *words = bpf_map_lookup_elem(&bit_holders, &(u32){0});

    return words ? words + index / 4 : NULL;
}

INLINE u32 holders_one(u16 index)
{
    return 1U << index % 4 * 8;
}

static __attribute__((unused)) long set_bit_on(u32 cpu, u32 *context)
{
    struct bitmap *bitmap = bpf_map_lookup_percpu_elem(&bitmaps, &(u32){0}, cpu);
    u16 index = *context;

    if (bitmap && !bitmap_test(bitmap, index))
        __sync_fetch_and_or(&bitmap->words[index / 64], 1ULL << index % 64);
    return 0;
}

INLINE void bit_hold(struct thread *thread, u32 tid)
{
    u32 index = bitmap_index(tid);
    u32 *word = settings.filtering ? holders_word(index) : NULL;

    if (!word)
        return;
    thread->bit_tid = tid;
    __sync_fetch_and_add(word, holders_one(index));
    bpf_loop(settings.cpu_limit, set_bit_on, &index, 0);
}

INLINE void bit_release(struct thread *thread)
{
    u16 index = bitmap_index(thread->bit_tid);
    u32 *word = settings.filtering && thread->bit_tid ? holders_word(index) : NULL;

    if (word)
        __sync_fetch_and_add(word, -holders_one(index));
    thread->bit_tid = 0;
}

/* In filter.bpf.c. Clears this CPU's bit for a tid unless it is held. */
int bit_tidy(u32 tid);
