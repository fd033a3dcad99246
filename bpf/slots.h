/*
 * The counts: a fixed array of slots on each CPU, so memory is never threads times CPUs. A thread
 * that finds its slot taken spills the other's counts to the loader. If even that is impossible,
 * because the loader is stopped, its time is parked in its own state and only detail is lost.
 */
#pragma once

#include "batch.h"

/* Sized by the loader, which leaves off the parts of struct slot that are not in use. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(struct slot));
} slots SHARED_MAP;

/* Adds the growth of this CPU's perf events to the slot of a life, or to nothing for 0. */
int slot_count_events(u64 life, u32 epoch);

/* Where a life belongs on this CPU. */
INLINE struct slot *slot_entry(u64 life)
{
    return bpf_map_lookup_elem(&slots, &(u32){life & settings.slot_mask});
}

INLINE bool slot_serves(const struct slot *slot, u64 life, u32 epoch)
{
    return LIKELY(slot->life == life) && LIKELY(slot->epoch == epoch);
}

/* Spills the slot where a life belongs, and gives it to that life. 0 if there is no room. */
int slot_renew(u64 life, u32 epoch);

INLINE struct slot *slot_claim(u64 life, u32 epoch)
{
    struct slot *slot = slot_entry(life);

    if (UNLIKELY(!slot) || slot_serves(slot, life, epoch))
        return slot;
    return slot_renew(life, epoch) ? slot : NULL;
}

INLINE void slot_sample(struct slot *slot, struct track *track, enum histogram_kind kind, i64 ns)
{
    /* Through memory, or the verifier tells apart every way in which `ns` came about. */
    READ_ONCE(track->bucket) = bucket_of(ns);

    u64 bucket = READ_ONCE(track->bucket);

    PIN(bucket);
    if (UNLIKELY(bucket >= BUCKET_COUNT))
        return;

    u16 *count = &slot->histograms[kind][bucket];

    if (LIKELY(*count < 0xffff) || slot_renew(slot->life, slot->epoch))
        ++*count;
    else
        __sync_fetch_and_add(&shared.lost_waits, 1);
}

INLINE void idle_roll(struct cpu *cpu, bool was_idle, u32 epoch)
{
    if (LIKELY(cpu->epoch == epoch))
        return;

    i64 cut = clocks.cut_ts;

    cpu->idle_at_cut = cpu->idle_ns + (was_idle ? max_i64(cut - cpu->idle_since, 0) : 0);
    cpu->idle_since = max_i64(cpu->idle_since, cut);
    cpu->idle_ns = 0;
    cpu->epoch = epoch;
}
