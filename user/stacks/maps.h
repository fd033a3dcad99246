/* The code that a process has mapped, read from /proc while it lives. */
#pragma once

#include "base/alloc.h"
#include "stack_record.h"

struct maps_area {
    u64 start;
    u64 end;
    u64 offset;
    char *path; /* as the process names it; "[vdso]"; NULL for anonymous memory */
    int handle; /* pins the file that is really mapped (stacks/files.h); or -1 */
};

struct maps {
    i32 pid;
    u64 image_id;
    int root;                    /* a handle of its root directory, or -1 */
    VEC(struct maps_area) areas; /* by address */
    bool generates_code;
    /* What names and vouches for its perf-PID.map. */
    i32 inner_pid;
    u32 uid;
    i64 started_realtime_ns;
};

/* A process in one of its images. */
struct maps_source {
    i32 pid;
    struct image image;
    i32 tid;  /* a thread of it that lives, or 0 */
    i32 ppid; /* the parent that it is a copy of, or 0 */
};

/*
 * NULL, with errno EACCES when the process may not be looked at, or ESRCH when it has ended or runs
 * another image by now. A NULL `image` is whichever it runs.
 */
struct maps *maps_of(i32 pid, const struct image *image);

/* The same, but where the process itself no longer shows them, its thread or its parent may. */
struct maps *maps_read(const struct maps_source *source);

/*
 * The mappings of a process that has ended, by a record with RECORD_LISTING. Its root has gone with
 * it, so files are looked for by name under its parent's and tidemark's. NULL if it lists none.
 */
struct maps *maps_from_listing(const struct stack_record *record);

/* Closes the handles that were not taken out of it. Accepts NULL. */
void maps_free(struct maps *maps);
