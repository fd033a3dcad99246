/* Slots that hold a copy of a thread's user stack for as long as it is off the CPU. */
#pragma once

#include "stack_copy.h"

#define SMALL_STASHES 128
#define SMALL_STASH_BYTES (28 << 10)
#define LARGE_STASHES 16
#define STASH_TRIES 4

/* Stashes are numbered from 1, the small ones first. */
#define NO_STASH 0

struct stash {
    u32 taken;
    struct extent extent;
    u64 registers[SAVED_REGISTER_WORDS];
    u8 bytes[] __attribute__((aligned(64)));
};

/* The verifier cannot see that a last part of a page fits, so each has a page to spare. */
#define STASH_MAP(entries, capacity)                                        \
    struct {                                                                \
        __uint(type, BPF_MAP_TYPE_ARRAY);                                   \
        __uint(max_entries, entries);                                       \
        __uint(key_size, sizeof(u32));                                      \
        __uint(value_size, sizeof(struct stash) + (capacity) + PAGE_BYTES); \
    }

STASH_MAP(SMALL_STASHES, SMALL_STASH_BYTES) stack_small SEC(".maps");
STASH_MAP(LARGE_STASHES, MAX_STACK_BYTES) stack_large SEC(".maps");

INLINE struct stash *stash_at(u32 number)
{
    if (number > SMALL_STASHES)
        return bpf_map_lookup_elem(&stack_large, &(u32){number - 1 - SMALL_STASHES});
    return bpf_map_lookup_elem(&stack_small, &(u32){number - 1});
}

INLINE void stash_release(u32 number)
{
    struct stash *stash = number == NO_STASH ? NULL : stash_at(number);

    if (stash)
        READ_ONCE(stash->taken) = 0;
}

INLINE void stash_fill(struct stash *stash, u32 capacity, struct extent extent)
{
    u64 size = extent.size;

    stash->extent = extent;
    save_registers(stash->registers, bpf_get_current_task_btf());
    PIN(size);
    if (size > capacity || read_user(stash->bytes, size, extent.base, NULL, REACH_CURRENT))
        return;
    /* Some page was never touched. */
    u64 first = PAGE_BYTES - extent.base % PAGE_BYTES;

    read_user(stash->bytes, first, extent.base, NULL, REACH_CURRENT);
    for (u64 page = 0; page < capacity && first + page < extent.size; page += PAGE_BYTES)
        read_user(stash->bytes + first + page, PAGE_BYTES, extent.base + first + page, NULL,
                  REACH_CURRENT);
}

/* A thread starts at the same slot each time, which is then in its CPU's cache. */
INLINE u32 stash_in(void *map, u32 entries, u32 capacity, u32 tid, struct extent extent)
{
    for (u32 i = 0; i < STASH_TRIES; i++) {
        u32 index = (tid + i * 5) % entries;
        struct stash *stash = bpf_map_lookup_elem(map, &(u32){index});

        if (stash && !stash->taken && !__sync_lock_test_and_set(&stash->taken, 1)) {
            stash_fill(stash, capacity, extent);
            return index + 1;
        }
    }
    return NO_STASH;
}

/* Returns the number of the stash that now holds the current task's stack, or NO_STASH. */
INLINE u32 stash_take(u32 tid, struct extent extent)
{
    if (extent.size <= SMALL_STASH_BYTES)
        return stash_in(&stack_small, SMALL_STASHES, SMALL_STASH_BYTES, tid, extent);

    u32 number = stash_in(&stack_large, LARGE_STASHES, MAX_STACK_BYTES, tid, extent);

    return number == NO_STASH ? NO_STASH : number + SMALL_STASHES;
}

INLINE void stash_send(u32 number, struct task_struct *task, const struct occasion *occasion)
{
    struct stash *stash = stash_at(number);
    u64 capacity = number > SMALL_STASHES ? MAX_STACK_BYTES : SMALL_STASH_BYTES;
    struct bpf_dynptr record;

    if (!stash)
        return;

    u64 wake = record_begin(&record, NULL, task, occasion, stash->extent);
    u64 size = stash->extent.size;

    PIN(size);
    if (!wake || size > capacity) {
        bpf_ringbuf_discard_dynptr(&record, BPF_RB_NO_WAKEUP);
        return;
    }
    bpf_dynptr_write(&record, offsetof(struct stack_record, registers), stash->registers,
                     sizeof(stash->registers), 0);
    bpf_dynptr_write(&record, sizeof(struct stack_record), stash->bytes, size, 0);
    bpf_ringbuf_submit_dynptr(&record, wake);
}
