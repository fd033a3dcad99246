/* What the BPF programs send to the loader. Sizes are multiples of 8. */
#pragma once

#include "account.h"
#include "buckets.h"
#include "settings.h"

enum message_type {
    MESSAGE_BATCH,
    MESSAGE_THREAD,
    MESSAGE_CGROUP,
    MESSAGE_REVIEW, /* the selection of some threads may have changed */
    MESSAGE_TARGETS_GONE,
    MESSAGE_SWITCH,
    /* Only inside a batch. */
    MESSAGE_SLOT,
    MESSAGE_WAKE,
    MESSAGE_MIGRATE,
    /* The first of eight for each probe. */
    MESSAGE_STACKS = 16,
    MESSAGE_OPS = 24,
};

/* Begins every message. The size is needed only inside a batch. */
struct message {
    u16 type;
    u16 size;
};

/* A thread's counts on one CPU in one interval. Only settings.slot_words of it exist. */
struct slot {
    u64 life; /* 0 while free */
    u64 epoch;
    i64 ns[STATE_COUNT];
    i64 voluntary;
    i64 involuntary;
    i64 migrations;
    i64 wait_max_ns;
    u16 histograms[HISTOGRAM_KINDS][BUCKET_COUNT];
    struct bpf_counter {
        u64 count;
        u64 enabled_ns;
        u64 running_ns;
    } counters[MAX_COUNTERS];
};

#define SLOT_WORDS (sizeof(struct slot) / sizeof(u64))
#define SLOT_MASKS ((SLOT_WORDS + 63) / 64)

/* A slot without its zeros: each bit of `present` stands for one of the words that follow. */
struct slot_message {
    struct message head;
    u32 unused;
    u64 present[SLOT_MASKS];
    u64 words[];
};

/* What a thread has spent since its last switch. */
struct open_stretch {
    i64 ns[STATE_COUNT];
    i32 cpu;
    u32 state; /* at its end */
};

enum thread_news {
    THREAD_PRESENT, /* from the iterator */
    THREAD_FORK,
    THREAD_EXEC,
    THREAD_CHANGE,
    THREAD_RESUME, /* a new life of the same thread */
    THREAD_PAUSE,  /* the end of a life */
    THREAD_EXIT,
};

struct thread_message {
    struct message head;
    u8 news;
    bool selected;
    u16 unused;
    i64 ts;
    u64 id;
    u64 life;
    u64 parent; /* THREAD_FORK */
    u64 cgroup;
    i64 began_ts;
    i32 pid;
    i32 tid;
    i32 ppid;
    u32 uid;
    u32 epoch;
    i32 cpu; /* of the hook */
    char comm[COMM_SIZE];
    char process[COMM_SIZE];
    struct open_stretch at_cut; /* where `epoch` began */
    struct open_stretch at_end; /* at `ts` */
};

/* One level of a cgroup's path. */
struct cgroup_message {
    struct message head;
    u32 removed;
    u64 key;
    u64 parent; /* 0 for a root */
    char name[256];
};

struct switch_message {
    struct message head;
    u8 prev_state;
    bool voluntary;
    u16 cpu; /* only outside a batch */
    i64 ts;
    u64 prev; /* 0: the idle task */
    u64 next;
    i64 prev_run_ns;
    i64 next_queued_ns;
    /* Left off unless the wait was long or throttled. */
    i64 next_throttled_ns;
    u64 next_allowed;
};

struct wake_message {
    struct message head;
    u32 context; /* enum wake_context */
    i64 ts;
    u64 id;
    u64 waker;
};

struct migrate_message {
    struct message head;
    u16 from;
    u16 to;
    i64 ts;
    u64 id;
};

/* Messages that one CPU's scheduler hooks wrote, in order. */
struct batch_header {
    struct message head;
    u32 cpu;
    u32 sent; /* the bytes at the front that an earlier copy delivered */
    u32 used;
    u64 lost; /* events, in all; those of the latest gap came after this batch's */
    i64 lost_from;
    i64 lost_to;
};

/* A batch goes out once it is this full. The rest is for what comes while it cannot. */
#define BATCH_FULL 8192
#define BATCH_LIMIT 16384
#define LONGEST_MESSAGE 1536

struct batch {
    struct batch_header header;
    u8 bytes[BATCH_LIMIT + LONGEST_MESSAGE];
};
