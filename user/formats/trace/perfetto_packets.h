/* The packets of a Perfetto trace. Times are on CLOCK_BOOTTIME, which its importer assumes. */
#pragma once

#include "formats/proto.h"
#include "formats/trace/ftrace.h"

/* The clocks, with the user's as the one to show, and the kernel's version. */
void perfetto_start(proto *trace, const struct run *run);

/* Names a thread and its process. */
void perfetto_thread(proto *trace, i64 time, const struct identity *who);

/* Adds an event to those of one CPU, which perfetto_bundle() makes a packet of, and empties. */
void perfetto_event(proto *events, i64 time, const struct ftrace_event *event);
void perfetto_bundle(proto *trace, int cpu, proto *events, bool after_loss);

struct perfetto_slice {
    u64 track;
    const char *name;
    i64 end;
    i64 dur_ns; /* 0: an instant */
    const struct field *fields;
    const union value *values;
    size_t count;
};

/* A track for slices, in a process if `pid` is above 0. `track` is from 1 to 2^32. */
void perfetto_track(proto *trace, u64 track, const char *name, i64 pid);
void perfetto_slice(proto *trace, const struct perfetto_slice *slice);
