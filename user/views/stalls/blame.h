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
    bool estimated;
};

/*
 * Going through a wait takes as long as its run queue is. So that the work stays in proportion to
 * the switches, each earns some, and a long wait that finds none left is only sampled. Waits that
 * may make the list have a purse of their own. All zeros is ready; free `places`.
 */
struct blamer {
    VEC(u32) places; /* of a thread's share, by its index */
    i64 switches;
    i64 spent[2]; /* slices gone through, by `prominent` */
    u32 phase;
};

/* Adds the time between two moments on one CPU. */
void blame_add(struct blame *blame, struct blamer *blamer, const struct history *history, i64 from,
               i64 to, bool prominent);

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
    blame->estimated = false;
    blame->others_ns = blame->idle_ns = blame->unknown_ns = 0;
}
