/* A stage that puts the operations of GC logs into a timeline, each once. */
#pragma once

#include "jvm/gclog/reader.h"
#include "records/source.h"

struct log_merge;

/*
 * Opens the logs, which is best done before the timeline starts. `options` must outlive the stage.
 * Returns 0 or FAILED.
 */
int log_merge_open(struct log_merge **merge, const struct log_options *options);

/* Only for one that was never laid over a source. Accepts NULL. */
void log_merge_free(struct log_merge *merge);

/* The stage, which owns `merge` and `inner`. */
struct source *log_merge_over(struct log_merge *merge, struct source *inner);
