/*
 * The empty switch hook, and the design's alternatives. Every alternative keeps its own data up to
 * date at every event, and is timed there, so all of them see the same load at the same moment.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "variants.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* Longer than any cache miss: the hypervisor took the CPU. */
#define DISTURBED_NS 2000
#define MAX_CPUS 256

struct task_struct {
    int pid;
} __attribute__((preserve_access_index));

struct bitmap {
    u64 words[65536 / 64];
};

/* The padding keeps other data off the cache line, wherever the map puts it. */
struct counts {
    char before[64];
    u64 switches, ns;
    char after[64];
};

#define ARRAY_OF(map_type, value_type, count) \
    struct {                                  \
        __uint(type, map_type);               \
        __uint(max_entries, count);           \
        __type(key, u32);                     \
        __type(value, value_type);            \
    }

ARRAY_OF(BPF_MAP_TYPE_PERCPU_ARRAY, struct bitmap, 2) bitmaps SEC(".maps");
ARRAY_OF(BPF_MAP_TYPE_PERCPU_ARRAY, struct counts, 1) own_counts SEC(".maps");
ARRAY_OF(BPF_MAP_TYPE_ARRAY, struct counts, 1) shared_counts SEC(".maps");
ARRAY_OF(BPF_MAP_TYPE_PERCPU_ARRAY, struct timings, 1) timings SEC(".maps");

INLINE u16 bit_index(u32 tid, bool reversed)
{
    return reversed ? __builtin_bitreverse16(tid) : tid;
}

INLINE u64 test_bit(const struct bitmap *bitmap, u16 index)
{
    return *(const volatile u64 *)&bitmap->words[index / 64] >> index % 64 & 1;
}

INLINE void write_bit(u32 tid, bool value)
{
    for (u32 reversed = 0; reversed < 2; reversed++) {
        u16 index = bit_index(tid, reversed);

        for (u32 cpu = 0; cpu < MAX_CPUS; cpu++) {
            struct bitmap *bitmap = bpf_map_lookup_percpu_elem(&bitmaps, &(u32){reversed}, cpu);

            if (!bitmap)
                break;
            if (value)
                __sync_fetch_and_or(&bitmap->words[index / 64], 1ULL << index % 64);
            else
                __sync_fetch_and_and(&bitmap->words[index / 64], ~(1ULL << index % 64));
        }
    }
}

SEC("tp_btf/sched_switch")
int empty(u64 *args)
{
    return 0;
}

SEC("tp_btf/sched_process_fork")
int enrol(u64 *args)
{
    struct timings *own = bpf_map_lookup_elem(&timings, &(u32){0});

    write_bit(((struct task_struct *)args[1])->pid, true);
    if (own)
        own->forks++;
    return 0;
}

SEC("tp_btf/sched_process_exit")
int withdraw(u64 *args)
{
    write_bit(((struct task_struct *)args[0])->pid, false);
    return 0;
}

#define TIME(variant, work)                    \
    do {                                       \
        u64 start = bpf_ktime_get_ns(), spent; \
                                               \
        work;                                  \
        spent = bpf_ktime_get_ns() - start;    \
        if (spent < DISTURBED_NS) {            \
            own->ns[variant] += spent;         \
            own->samples[variant]++;           \
        }                                      \
    } while (0)

/* The barriers keep the compiler from working out an index before the clock is read. */
INLINE u64 test_both(const struct bitmap *bitmap, u32 prev, u32 next, bool reversed)
{
    barrier_var(prev);
    barrier_var(next);
    return test_bit(bitmap, bit_index(prev, reversed)) +
           test_bit(bitmap, bit_index(next, reversed));
}

SEC("tp_btf/sched_switch")
int time_variants(u64 *args)
{
    u32 prev = ((struct task_struct *)args[1])->pid, next = ((struct task_struct *)args[2])->pid;
    struct timings *own = bpf_map_lookup_elem(&timings, &(u32){0});
    struct bitmap *plain = bpf_map_lookup_elem(&bitmaps, &(u32){0});
    struct bitmap *reversed = bpf_map_lookup_elem(&bitmaps, &(u32){1});
    volatile struct counts *counts = bpf_map_lookup_elem(&own_counts, &(u32){0});
    struct counts *shared = bpf_map_lookup_elem(&shared_counts, &(u32){0});

    if (!own || !plain || !reversed || !counts || !shared)
        return 0;
    /* The first clock read after a switch is slower than the rest. */
    own->switches += bpf_ktime_get_ns() != 0;
    TIME(VARIANT_NOTHING, (void)0);
    TIME(VARIANT_PLAIN, own->hits += test_both(plain, prev, next, false));
    TIME(VARIANT_REVERSED, own->hits += test_both(reversed, prev, next, true));
    TIME(VARIANT_PER_CPU, (counts->switches++, counts->ns += prev));
    TIME(VARIANT_ATOMIC,
         (__sync_fetch_and_add(&shared->switches, 1), __sync_fetch_and_add(&shared->ns, prev)));
    return 0;
}
