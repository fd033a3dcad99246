/* What the probes on user programs and the loader tell each other. */
#pragma once

#include "messages.h"

enum op_news {
    OP_NEWS_SPAN_BEGIN,
    OP_NEWS_SPAN_END,
    OP_NEWS_SAFEPOINT, /* a whole one, as the JVM timed it */
    OP_NEWS_SAFEPOINT_BEGIN,
    OP_NEWS_SAFEPOINT_REACHED, /* `name` is the operation's */
    OP_NEWS_SAFEPOINT_END,
    OP_NEWS_POOL_BEGIN, /* once for each memory pool; `name` is the collector's */
    OP_NEWS_POOL_END,
};

struct op_message {
    struct message head;
    u8 news;
    u8 span;
    u16 losses; /* the low bits of the number of messages lost before it */
    i64 ts;
    u64 thread; /* 0 for one that is not selected */
    i32 pid;
    i32 tid;

    /* A span's message ends here. */
    i64 dur_ns;
    i64 reach_ns;
    i64 missed; /* the safepoints before this one, in a JVM that started while it was watched */
    i64 used;   /* bytes of the pool; UNMEASURED without one */
    char name[48];
    char pool[32];
};

#define SPAN_MESSAGE_SIZE offsetof(struct op_message, dur_ns)

/* The variables in which HotSpot keeps its account of the last safepoint. */
enum jvm_variable {
    JVM_BEGIN_NS,
    JVM_REACHED_NS,
    JVM_END_NS,
    JVM_TYPE,
    JVM_NAMES,
    JVM_COUNT,
    JVM_VARIABLES,
};

/* Where one libjvm.so has them, counted from the probed instruction. */
struct jvm_layout {
    i64 offsets[JVM_VARIABLES];
    i64 types; /* the length of JVM_NAMES */
};

#define MAX_JVM_LAYOUTS 64

/*
 * The cookie of the probe on a safepoint's end is the index of its layout, with this if it holds.
 */
#define COOKIE_FROM_BIRTH (1ULL << 32)

/* Says that a selected process may have something new to probe. */
struct op_hint {
    i64 ts;
    i32 pid;
    i32 parent; /* with HINT_FORK */
    /* As in struct image. */
    u64 start_stack;
    u64 end_code;
    enum hint {
        HINT_FORK,
        HINT_EXEC,
        HINT_JAVA, /* an exec of the java launcher */
        HINT_CODE, /* it has mapped more code */
        HINT_JVM,  /* a JVM is starting in it */
    } hint;
};

/* A thread that is selected at the start. */
struct op_thread {
    i32 pid;
    char comm[COMM_SIZE];
};
