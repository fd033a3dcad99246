/* What every BPF file shares: the settings, the clock, the filter, threads' state and the ring. */
#pragma once

#include "kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bitmap.h"
#include "messages.h"

#define READ_ONCE(place) (*(volatile __typeof__(place) *)&(place))
#define COMPILER_BARRIER() __asm__ volatile("" ::: "memory")

/* Each file that names a map declares it, and the linker keeps one. */
#define SHARED_MAP SEC(".maps") __weak

extern const volatile struct settings settings;
#define HARDIRQ_OR_NMI settings.hardirq_mask
extern struct clocks clocks;
extern struct shared shared;

/* Set in a track's owner while a life is being begun, so that no hook takes it. */
#define TRACK_NOT_READY 1ULL

/* The part of a thread's state that each switch touches: one cache line. */
struct track {
    u64 task; /* its owner's address; 0 when free */
    u64 id;   /* the thread's in a timeline, else its life's */
    struct reading mark;
    union {
        struct {
            u32 epoch;
            bool quota_marked; /* see quota.h */
            bool parked;       /* see slots.h */
            u8 unused;
            u8 state;
        };
        u64 condition; /* all of those, for one comparison */
    };
    u32 voluntary;
    u32 involuntary;
    u32 migrations;
    bool selected;
    bool watched; /* the switch hook keeps `mark` and `state` */
    u8 bucket;    /* scratch for slot_sample() */
    u8 padding;
};

/* The rest of it. It belongs to the task, not to the tid, which is reused and changes in exec. */
struct thread {
    struct track own; /* used when another thread has its entry of `tracks` */
    struct open_stretch at_cut;
    i64 parked_ns[STATE_COUNT];
    u64 quota_queue;
    i64 quota_mark;
    u64 id;
    u64 cgroup;
    u64 stack_mark; /* see stack_off_cpu.bpf.c */
    i64 began_ts;
    i32 pid;
    i32 tid;
    i32 first_tid;
    u32 uid;
    u32 track_index; /* plus one; 0 for `own` */
    u32 bit_tid;     /* the kernel's tid that it holds a bit for; 0 for none */
    u32 living;      /* whoever takes this from 1 to 0 ends the life */
    u32 locked;
    u32 exiting;   /* it is counted in shared.exiting */
    bool followed; /* it descends from a selected process */
    bool launched; /* it is PROGRAM, or descends from it */
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread);
} threads SHARED_MAP;

/* By the low bits of a tid: cheaper to reach than task storage. Mappable, to align it to a page. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, struct track);
} tracks SHARED_MAP;

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, struct bitmap);
} bitmaps SHARED_MAP;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} ring SHARED_MAP;

/* The time on the clock of every message and event. */
INLINE i64 clock_now(void)
{
    return (i64)bpf_ktime_get_ns() + clocks.ktime_offset;
}

INLINE struct thread *thread_of(struct task_struct *task)
{
    return bpf_task_storage_get(&threads, task, NULL, 0);
}

INLINE struct track *thread_track(struct thread *thread)
{
    u32 index = thread->track_index;

    if (!index--)
        return &thread->own;
    return bpf_map_lookup_elem(&tracks, &index);
}

/* For probe reads only. */
INLINE struct task_struct *track_task(const struct track *track)
{
    return (struct task_struct *)(track->task & ~TRACK_NOT_READY);
}

/* The entry of `tracks` that a thread has, unless another came first. */
INLINE struct track *track_entry(u32 tid)
{
    return bpf_map_lookup_elem(&tracks, &(u32){tid & settings.track_mask});
}

INLINE bool track_is_of(const struct track *track, struct task_struct *task)
{
    u64 address = (u64)task;

    /* Or the compiler may go on with the equal number, which the verifier will not let it follow.
     */
    PIN(address);
    return LIKELY(track) && LIKELY(track->task == address);
}

/* NULL for the idle task, and for one that is neither selected nor part of a timeline. */
INLINE struct track *track_of(struct task_struct *task)
{
    struct track *track = track_entry(task->pid);

    if (track_is_of(track, task))
        return track;
    if (!task->pid)
        return NULL;

    struct thread *thread = thread_of(task);

    return thread && thread->living ? thread_track(thread) : NULL;
}

/* False rules a thread out. */
INLINE bool may_be_watched(u32 tid)
{
    if (!settings.filtering)
        return true;

    struct bitmap *bitmap = bpf_map_lookup_elem(&bitmaps, &(u32){0});

    return bitmap && bitmap_test(bitmap, bitmap_index(tid));
}

/* The filter, for probes: the id of a selected thread, as live_inject() takes it, or 0. */
INLINE u64 selected_id(struct task_struct *task)
{
    struct track *track = may_be_watched(task->pid) ? track_of(task) : NULL;

    return track && track->selected ? track->id : 0;
}

/* The reader is woken only when much is waiting, `size` more bytes included. */
INLINE u64 ring_wake_flag(u64 size)
{
    bool wake = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) + size >= settings.wake_bytes;

    return wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

/* Sends a message that begins with a struct message. False when the ring is full: count that. */
INLINE bool message_send(void *message, u64 size)
{
    return !bpf_ringbuf_output(&ring, message, size, ring_wake_flag(size));
}

/* Wakes the loader with a message that has no body. */
INLINE void message_urge(enum message_type type)
{
    struct message message[2] = {{type}};

    bpf_ringbuf_output(&ring, message, sizeof(message), BPF_RB_FORCE_WAKEUP);
}

/* The state that a thread leaves a CPU in, from the bits of its kernel state. */
INLINE enum state state_from_bits(u32 bits)
{
    if (LIKELY(bits & TASK_INTERRUPTIBLE))
        return STATE_SLEEP;
    if (!bits || bits == TASK_WAKING)
        return STATE_WAIT;
    if (bits & TASK_DEAD)
        return STATE_DEAD;
    if (bits & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT) && !(bits & TASK_NOLOAD))
        return STATE_BLOCKED;
    return STATE_SLEEP;
}

/* Says whether this is an interrupt. On x86 it is a per-CPU variable, found from the run queue. */
INLINE u32 preempt_count(struct task_struct *current)
{
    u32 count = 0;

    if (bpf_core_field_exists(current->thread_info.preempt_count))
        return current->thread_info.preempt_count;
    bpf_probe_read_kernel(&count, sizeof(count),
                          (void *)current->se.cfs_rq->rq + settings.preempt_count_offset);
    return count;
}

/*
 * A pointer as a plain number, which a global function can take and probe reads can follow. Cold
 * paths are global functions because the verifier checks those once, and others at every call.
 */
INLINE u64 address_of(const void *pointer)
{
    u64 address = 0;

    bpf_probe_read_kernel(&address, sizeof(address), &pointer);
    return address;
}
