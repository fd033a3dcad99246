/* What is known of one HotSpot JVM. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"
#include "jvm/hotspot/layout.h"

#define MOST_HEAPS 8

struct code_heap {
    u64 low;
    u64 high;
    u64 segment_map;
    int segment_shift;
};

struct jvm {
    struct target target;
    struct symbols symbols;
    struct layout layout;

    struct code_heap heaps[MOST_HEAPS];
    int heap_count;

    /* Caches, which refer to each other and are emptied together. */
    struct map blobs;   /* by address */
    struct map sites;   /* by pc */
    struct map methods; /* by the address of the Method */
    struct map strings;
    size_t cached_bytes;
};

/* A copy of `text` that lasts until the caches are emptied. */
INLINE const char *jvm_keep(struct jvm *jvm, const char *text)
{
    size_t before = jvm->strings.count;
    const char *kept = intern(&jvm->strings, text);

    jvm->cached_bytes += (jvm->strings.count - before) * __builtin_strlen(text);
    return kept;
}
