/* Emptying slots and batches, and counting perf events into slots. */
#include "slots.h"

/* By CPU number times settings.counters, plus the event's. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(u32));
} perf_events SEC(".maps");

/*
 * Moves a slot's counts to its CPU's batch, and frees it. 0 if there is no room. The loop has no
 * branches, since the verifier would follow each way through them.
 */
__noinline int slot_spill(u32 cpu_number, u32 index)
{
    if (settings.timeline)
        return 0;

    u64 *words = bpf_map_lookup_percpu_elem(&slots, &index, cpu_number);
    struct cpu *cpu = bpf_map_lookup_percpu_elem(&cpus, &(u32){0}, cpu_number);
    struct slot_message *message = words && cpu ? batch_room(cpu, cpu_number) : NULL;
    u32 limit = settings.slot_words;
    u64 count = 0;

    if (!message)
        return 0;
    __builtin_memset(message->present, 0, sizeof(message->present));
    for (u32 i = 0; i < limit && i < SLOT_WORDS; i++) {
        u64 word = words[i];
        u64 present = word | -word;

        PIN(present);
        present >>= 63;
        message->words[count] = word;
        message->present[i / 64] |= present << i % 64;
        count += present;
        words[i] = 0;
    }
    batch_commit(cpu, &message->head, MESSAGE_SLOT, sizeof(*message) + count * sizeof(u64));
    return 1;
}

__noinline int slot_renew(u64 life, u32 epoch)
{
    u32 index = life & settings.slot_mask;
    struct slot *slot = bpf_map_lookup_elem(&slots, &index);

    if (!slot || (slot->life && !slot_spill(bpf_get_smp_processor_id(), index)))
        return 0;
    slot->life = life;
    slot->epoch = epoch;
    return 1;
}

/* Bare counters are pinned, so each runs either all the time or never. */
INLINE long read_event(u32 index, struct bpf_perf_event_value *value,
                       const struct bpf_perf_event_value *last)
{
    if (!settings.bare_counters)
        return bpf_perf_event_read_value(&perf_events, index, value, sizeof(*value));

    i64 count = (i64)bpf_perf_event_read(&perf_events, index);

    *value = *last;
    value->enabled++;
    if (count >= 0) {
        value->counter = count;
        value->running++;
    }
    return 0;
}

__noinline int slot_count_event(u64 life, u32 epoch, u32 index)
{
    struct cpu *cpu = this_cpu();
    struct bpf_perf_event_value value;
    u64 event = index;

    PIN(event);
    if (!settings.counters || !cpu || event >= MAX_COUNTERS)
        return 0;

    struct bpf_perf_event_value *last = &cpu->counters[event];

    if (read_event(bpf_get_smp_processor_id() * settings.counters + event, &value, last))
        return 0;

    struct slot *slot = life ? slot_claim(life, epoch) : NULL;

    /* There is no baseline for an event just opened, at the start or after CPU hotplug. */
    if (slot && last->enabled && value.enabled >= last->enabled && value.counter >= last->counter) {
        slot->counters[event].count += value.counter - last->counter;
        slot->counters[event].enabled_ns += value.enabled - last->enabled;
        slot->counters[event].running_ns += value.running - last->running;
    }
    *last = value;
    return 0;
}

__noinline int slot_count_events(u64 life, u32 epoch)
{
    for (u32 i = 0; i < settings.counters && i < MAX_COUNTERS; i++)
        slot_count_event(life, epoch, i);
    return 0;
}

/* Spills a slot if it is of an interval that has ended. 0 if that was needed and impossible. */
__noinline int slot_retire(u32 cpu_number, u32 index)
{
    struct slot *slot =
        settings.timeline ? NULL : bpf_map_lookup_percpu_elem(&slots, &index, cpu_number);

    return !slot || !slot->life || slot->epoch == clocks.epoch || slot_spill(cpu_number, index);
}

INLINE bool retire_slots(u32 cpu_number, u32 first)
{
    for (u32 i = 0; i < SLOTS_PER_VISIT; i++) {
        if (!slot_retire(cpu_number, first + i))
            return false;
    }
    return true;
}

INLINE bool flush(struct cpu *cpu, u32 cpu_number)
{
    READ_ONCE(cpu->flushing) = true;

    bool sent = batch_send(cpu, cpu_number);

    /* Counts are written by the switch hook alone, which cannot have cut in. */
    if (sent && !settings.timeline)
        cpu->batch.header.used = cpu->batch.header.sent = 0;
    READ_ONCE(cpu->flushing) = false;
    return sent;
}

/*
 * The loader runs this on the CPU that it concerns, where it cannot interleave with the switch
 * hook, or anywhere for one that is offline. Returns 0 when it must be run again with room in the
 * ring.
 */
SEC("raw_tp")
int BPF_PROG(visit, u32 job, u32 cpu_number, u32 first_slot)
{
    struct cpu *cpu = bpf_map_lookup_percpu_elem(&cpus, &(u32){0}, cpu_number);
    struct task_struct *current = bpf_get_current_task_btf();

    if (!cpu)
        return 1;
    if (job == VISIT_BATCH)
        return flush(cpu, cpu_number);
    if (settings.timeline)
        return 1;
    if (job == VISIT_SLOTS)
        return retire_slots(cpu_number, first_slot);
    if (job == VISIT_COUNTERS && settings.counters)
        slot_count_events(selected_id(current), clocks.epoch);
    if (job == VISIT_IDLE) {
        idle_roll(cpu, !current->pid, clocks.epoch);
        shared.idle_ns = cpu->idle_at_cut;
    }
    return 1;
}
