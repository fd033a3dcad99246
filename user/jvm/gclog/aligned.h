/* A GC log read a little ahead of a timeline, with its operations put on that timeline's clock. */
#pragma once

#include "jvm/gclog/reader.h"
#include "records/event.h"

struct placed {
    struct log_entry entry;
    i64 ts;       /* the latest that it can have ended */
    i64 doubt_ns; /* how much earlier it can have */
    bool given;   /* it is kept for a while, in case the probes tell of it after all */
    bool settled; /* `ts` is that of the safepoint around it */
};

struct aligned_log {
    const struct log_options *options;
    size_t index;
    const char *path;
    struct log_reader *reader;
    struct placed *storage;
    struct {
        struct placed *items; /* it slides along `storage` */
        size_t count;
    } window;        /* in the order written */
    size_t given;    /* of those */
    i64 latest_ts;   /* of any so far */
    i64 disorder_ns; /* the most by which one ended before another that was written earlier */
    i64 read_until;  /* all that ended before this is in the window, or was */

    /* For a log with no dates: when its JVM started. */
    i64 origin_ts;
    bool origin_exact; /* from a pause that the probes saw too; else from the file's own time */
    bool by_uptime;
    i64 last_uptime_ns;
    int searches;

    i64 pid;        /* UNMEASURED until it is known */
    i64 nearest_ns; /* how far before the timeline the last one left out was; else UNMEASURED */
};

/* Returns 0 or FAILED. */
int aligned_open(struct aligned_log *log, const struct log_options *options, size_t index);
void aligned_close(struct aligned_log *log);

/* Reads on to the first operation after `ts`, leaving out those before `from`. 0 or FAILED. */
int aligned_read(struct aligned_log *log, const struct run *run, i64 from, i64 ts);

/* Learns from an operation of the window that the probes saw end at `ts`. */
void aligned_confirm(struct aligned_log *log, const struct placed *placed, i64 ts);

/*
 * For a log with no dates that was copied, so that the file's time says nothing: looks through all
 * of it for a safepoint that ended at `ts`, and starts again from there. Returns whether it did.
 */
bool aligned_search(struct aligned_log *log, const struct op *safepoint, i64 ts);

void aligned_remove(struct aligned_log *log, struct placed *placed);
