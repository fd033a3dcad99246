/* What comes before the events in trace.dat, and the layout of the records that it describes. */
#pragma once

#include "formats/trace/dat_pages.h"
#include "formats/trace/ftrace.h"

#define DAT_TEXT_SIZE 96

/* How every record begins. */
struct dat_common {
    u16 type; /* dat_type() */
    u8 flags;
    u8 preempt_count;
    i32 tid;
};

INLINE u16 dat_type(enum tracepoint_id id)
{
    return 100 + id;
}

/* Fields follow one another, each at a multiple of 4. */
INLINE size_t dat_field_size(enum ftrace_type type)
{
    static const u8 sizes[] = {[FTRACE_INT] = sizeof(i32),
                               [FTRACE_LONG] = sizeof(i64),
                               [FTRACE_COMM] = COMM_SIZE,
                               [FTRACE_TEXT] = DAT_TEXT_SIZE};

    return sizes[type];
}

/* Writes all up to the first page. `names` maps each tid to its name. */
void dat_write_header(struct out *out, const struct map *names, const struct dat_pages *pages,
                      int cpus);
