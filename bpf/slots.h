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

/* In slots.bpf.c. Moves a slot's counts to its CPU's batch, and frees it. 0 if there is no room. */
int slot_spill(u32 cpu_number, u32 index);

/* Adds the growth of this CPU's perf events to the slot of a life, or to nothing for 0. */
int slot_count_events(u64 life, u32 epoch);

INLINE struct slot *slot_for(u64 life, u32 epoch)
{
    u32 index = life & settings.slot_mask;
    struct slot *slot = bpf_map_lookup_elem(&slots, &index);

    if (!slot || LIKELY(slot->life == life && slot->epoch == epoch))
        return slot;
    if (slot->life && !slot_spill(bpf_get_smp_processor_id(), index))
        return NULL;
    slot->life = life;
    slot->epoch = epoch;
    return slot;
}

/* A full bucket spills the slot first. */
INLINE void slot_sample(struct slot *slot, enum histogram_kind kind, i64 ns)
{
    u64 bucket = bucket_of(ns);

    PIN(bucket);
    if (bucket >= BUCKET_COUNT)
        return;

    u16 *count = &slot->histograms[kind][bucket];
    u64 life = slot->life;
    u64 epoch = slot->epoch;

    if (UNLIKELY(*count == 0xffff)) {
        if (!slot_spill(bpf_get_smp_processor_id(), life & settings.slot_mask)) {
            __sync_fetch_and_add(&shared.lost_waits, 1);
            return;
        }
        slot->life = life;
        slot->epoch = epoch;
    }
    ++*count;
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
