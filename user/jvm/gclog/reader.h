/* The operations in a GC log of either kind, in the order written, in constant memory. */
#pragma once

#include "jvm/gclog/entry.h"
#include "jvm/gclog/zone.h"
#include "records/selection.h"

/* The logs that the user named. */
struct log_options {
    text_list paths;
    struct zone zone;
    bool follow;  /* the files are still being written */
    bool awaited; /* their JVM may have yet to start, so they may be missing */
};

struct log_reader;

/*
 * Opens options->paths.items[index], and the rotated files before it that are not named too.
 * `options` must outlive the reader. Returns 0 or FAILED, which includes that it is no GC log.
 */
int log_reader_open(struct log_reader **result, const struct log_options *options, size_t index);
void log_reader_close(struct log_reader *reader);

/* Gives the next operation, valid until the next call. Returns 1, 0 for none now, or FAILED. */
int log_reader_next(struct log_reader *reader, struct log_entry **entry);

/* Passes quickly over all that has been written so far. Returns 0 or FAILED. */
int log_reader_skip_all(struct log_reader *reader);

/* After log_reader_next() gave 0: whether it always will. */
bool log_reader_ended(const struct log_reader *reader);

/* What to wait on for more, or -1 if only time will tell. */
int log_reader_fd(const struct log_reader *reader);

/* Whether its times are local, with no zone. */
bool log_reader_needs_zone(const struct log_reader *reader);

/* The operations that it saw and could not read. */
i64 log_reader_damaged(const struct log_reader *reader);

/* Whether a file that was followed has yet to show that it is a GC log. */
bool log_reader_unrecognised(const struct log_reader *reader);
