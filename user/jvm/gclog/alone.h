/* GC logs by themselves as a source, on their own clock. */
#pragma once

#include "jvm/gclog/reader.h"
#include "records/source.h"

/* `options` must outlive the source. Returns 0, FAILED or BAD_USAGE. */
int log_source_open(const struct log_options *options, const struct source_config *config,
                    struct source **source);
