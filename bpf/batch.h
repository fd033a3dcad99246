/*
 * Each CPU's scheduler hooks write their messages into a batch of its own, and take the ring's lock
 * only when that is full. They all run with interrupts off, so they never interleave.
 */
#pragma once

#include "core.h"

struct cpu {
    i64 last_ts;
    u64 lost_sent;
    u32 flushing; /* the loader's flush, which an interrupt can cut into, is under way */
    u32 epoch;
    i64 idle_since;
    i64 idle_ns;
    i64 idle_at_cut;
    struct bpf_perf_event_value counters[MAX_COUNTERS];
    struct batch batch;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, struct cpu);
} cpus SHARED_MAP;

INLINE struct cpu *this_cpu(void)
{
    return bpf_map_lookup_elem(&cpus, &(u32){0});
}

/* Sends what is new in a batch. It does not empty it: only a hook may. */
static __noinline __attribute__((unused)) bool batch_send(struct cpu *cpu, u32 number)
{
    struct batch_header *header = &cpu->batch.header;
    u64 used = READ_ONCE(header->used);
    u64 lost = READ_ONCE(header->lost);

    if (used == header->sent && lost == cpu->lost_sent)
        return true;
    header->cpu = number;
    PIN(used);
    if (used > sizeof(cpu->batch.bytes) || !message_send(&cpu->batch, sizeof(*header) + used))
        return false;
    header->sent = used;
    cpu->lost_sent = lost;
    return true;
}

/* Room for LONGEST_MESSAGE, or NULL when the ring is full too. Follow with batch_commit(). */
INLINE void *batch_room(struct cpu *cpu, u32 number)
{
    struct batch_header *header = &cpu->batch.header;
    u64 used = header->used;

    if (UNLIKELY(used >= BATCH_FULL) && !cpu->flushing && batch_send(cpu, number))
        used = header->used = header->sent = 0;
    PIN(used);
    if (used >= BATCH_LIMIT)
        return NULL;
    PIN(used);
    return cpu->batch.bytes + used;
}

INLINE void batch_commit(struct cpu *cpu, struct message *message, enum message_type type, u32 size)
{
    *message = (struct message){type, size};
    cpu->batch.header.used += size;
}

/* batch_room() for an event of the timeline, which is counted as lost if there is none. */
INLINE void *batch_event(struct cpu *cpu, u32 number, i64 ts)
{
    struct batch_header *header = &cpu->batch.header;
    void *room = batch_room(cpu, number);

    if (UNLIKELY(!room)) {
        if (header->lost++ == cpu->lost_sent)
            header->lost_from = ts;
        header->lost_to = ts;
    }
    return room;
}

/* Keeps a CPU's events in order, though some are timed by the run queue's clock and some not. */
INLINE i64 batch_time(struct cpu *cpu, i64 ts)
{
    return cpu->last_ts = max_i64(ts, cpu->last_ts);
}
