/* A span as the user describes it: NAME=BEGIN,END. */
#pragma once

#include "base/alloc.h"
#include "types.h"

#define MAX_SPANS 32

/* [FILE:]FUNCTION or [FILE:]PROVIDER:PROBE. */
struct span_point {
    const char *file;     /* a path, or the name of a library; NULL for any that is mapped */
    const char *provider; /* NULL for a function, or else a probe of any provider */
    const char *name;
    bool on_return;
};

struct span {
    char *text; /* what the others point into */
    const char *name;
    struct span_point points[2];
};

typedef VEC(struct span) span_list;

/* A point's cookie is its number among those of all spans, and its bit in a set of them. */
INLINE u64 span_point_count(const span_list *spans)
{
    return 2 * spans->count;
}

INLINE const struct span_point *span_point_at(const span_list *spans, u64 cookie)
{
    return &spans->items[cookie / 2].points[cookie % 2];
}

/* Returns 0 or BAD_USAGE. */
int span_parse(span_list *spans, const char *text);
