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

/* NULL when the process has ended, runs another image by now, or may not be looked at. */
struct maps *maps_read(const struct stack_record *record);

/* Closes the handles that were not taken out of it. Accepts NULL. */
void maps_free(struct maps *maps);
