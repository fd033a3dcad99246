/* One stack as the kernel side copies it, before it is unwound. It never leaves memory. */
#pragma once

#include "account.h"

/* The most of a user stack that is copied. */
#define MAX_STACK_BYTES (260 * 1024)

/* The kernel's own default limit, perf_event_max_stack. */
#define MAX_KERNEL_DEPTH 127

/* Room for any machine's struct pt_regs up to its last general register. */
#define SAVED_REGISTER_WORDS 21

/* Every stretch off the CPU that lasts this long has a stack. */
#define LONG_STRETCH_NS MILLISECOND

enum stack_record_flags {
    RECORD_HAS_USER = 1 << 0, /* the thread has a user stack, and `registers` is set */
    RECORD_WAKER = 1 << 1,
    RECORD_AT_ENTRY = 1 << 2,    /* a new thread, which has not run yet */
    RECORD_USER_ONLY = 1 << 3,   /* it has no kernel stack yet, or no longer the one that it had */
    RECORD_LIKE_PARENT = 1 << 4, /* neither it nor its parent has changed its code since the fork */
    RECORD_LISTING = 1 << 5,     /* no stack: its bytes are a struct code_listing */
};

/* Which program a process runs, and with what code mapped. */
struct image {
    u64 id;      /* changes with exec and with the reuse of a pid */
    u64 version; /* changes whenever the executable mappings may have */
    /* As /proc/PID/stat shows them, to tell that /proc still speaks of this image. */
    u64 start_stack;
    u64 end_code;
};

struct stack_record {
    i64 ts;
    i64 since; /* off the CPU: when the stretch began, or the thread was selected */
    i64 weight;
    u64 thread;
    struct image image;
    u64 parent_id; /* with RECORD_LIKE_PARENT: these two parts of the parent's image */
    u64 parent_version;
    i32 pid; /* in tidemark's namespace; 0 or less when outside it */
    i32 tid;
    i32 ppid; /* 0 once it has run exec */
    u32 size; /* of `bytes` */
    u8 state; /* enum state */
    u8 flags;
    u16 kernel_depth;
    u64 base; /* the address that `bytes` were copied from */
    /* The last of `bytes` may be from the stack that the thread left for the one that it is on. */
    u64 outer_base;
    u64 outer_sp;
    u64 outer_size;
    u64 registers[SAVED_REGISTER_WORDS];
    u64 kernel[MAX_KERNEL_DEPTH];
    u8 bytes[];
};

#define LISTED_AREAS 32
#define LISTED_PATH_BYTES 256

struct listed_area {
    u64 start;
    u64 end;
    u64 offset;
    u64 inode; /* 0: no file */
    i64 file_size;
    u32 is_vdso;
    u32 path_size;
    /* The names on the way from the file to the root, each with its zero. The last may run over. */
    char path[2 * LISTED_PATH_BYTES];
};

/* The code that a process has mapped, in case it ends before /proc can be read. */
struct code_listing {
    i32 ppid;
    struct listed_area areas[LISTED_AREAS]; /* by address, up to one whose end is 0 */
};
