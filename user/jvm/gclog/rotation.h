/* The files that HotSpot rotated out of a log: FILE.0, FILE.1 and so on, used in a circle. */
#pragma once

#include "jvm/gclog/entry.h"
#include "jvm/gclog/lines.h"
#include "records/selection.h"

/* What the two ends of a HotSpot log say of it. */
struct extent {
    struct stamp first;
    struct stamp last;
    bool greets; /* it begins with the start of a JVM */
    struct stat status;
    bool grew; /* while it was read, so that `status` may be older than `last` */
};

/* False unless it is a regular file that can be read. */
bool extent_of(const char *path, struct extent *extent);

/* When it was last written, on the real-time clock. */
i64 extent_modified_ns(const struct extent *extent);

/*
 * Adds the rotated files that lead up to `path`, oldest first, allocated. Those that an earlier JVM
 * left are not among them.
 */
void rotation_before(const char *path, text_list *paths);
