/* Sharing a wait among those who had the CPU during it. */
#pragma once

#include "views/delays.h"
#include "views/stalls/history.h"

struct share {
    struct holder holder;
    u32 index;
    u32 party;
};

/* All zeros is empty. Free `shares`. */
struct blame {
    VEC(struct share) shares;
    i64 others_ns;
    i64 idle_ns;
    i64 unknown_ns;
};

/* Scratch space that finds a thread's share by its index. All zeros is ready. */
typedef VEC(u32) share_places;

/* Adds the time between two moments on one CPU. */
void blame_add(struct blame *blame, share_places *places, const struct history *history, i64 from,
               i64 to);

/* Keeps the `count` longest shares, in order, and sums the rest. */
void blame_trim(struct blame *blame, size_t count);

/* Makes the whole at most `ns`, by shrinking every part alike. */
void blame_shrink(struct blame *blame, i64 ns);

void blame_rank(const struct blame *blame, struct delays *delays);

/* Fills in the parts of a stall's wait. */
void blame_explain(struct blame *blame, struct stall *stall);

INLINE void blame_clear(struct blame *blame)
{
    blame->shares.count = 0;
    blame->others_ns = blame->idle_ns = blame->unknown_ns = 0;
}
