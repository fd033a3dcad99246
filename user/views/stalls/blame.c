#include "views/stalls/blame.h"

/* `places` is never cleared: an entry counts only if the share there is of that thread. */
static void add_share(struct blame *blame, share_places *places, const struct slice *slice, i64 ns)
{
    while (places->count <= slice->index)
        *vec_add(places) = 0;

    u32 *place = &places->items[slice->index];

    if (*place >= blame->shares.count || blame->shares.items[*place].index != slice->index ||
        blame->shares.items[*place].holder.who.tid != slice->who.tid) {
        *place = blame->shares.count;
        *vec_add(&blame->shares) = (struct share){.index = slice->index};
    }

    struct share *share = &blame->shares.items[*place];

    share->holder.who = slice->who;
    share->holder.ns += ns;
    share->party = slice->party;
}

void blame_add(struct blame *blame, share_places *places, const struct history *history, i64 from,
               i64 to)
{
    if (from >= to)
        return;
    for (size_t i = 0; i < blame->shares.count; i++)
        places->items[blame->shares.items[i].index] = i;

    u64 number = history_find(history, from);
    i64 known = clamp_i64(history_at(history, number)->ts, from, to);

    blame->unknown_ns += known - from;
    for (from = known; from < to; number++) {
        const struct slice *slice = history_at(history, number);
        i64 end =
            number + 1 < history->count ? min_i64(history_at(history, number + 1)->ts, to) : to;

        if (slice->kind == SLICE_IDLE)
            blame->idle_ns += end - from;
        else if (slice->kind == SLICE_UNKNOWN)
            blame->unknown_ns += end - from;
        else if (end > from)
            add_share(blame, places, slice, end - from);
        from = end;
    }
}

static int compare_shares(const void *first, const void *second)
{
    const struct holder *a = &((const struct share *)first)->holder;
    const struct holder *b = &((const struct share *)second)->holder;

    if (a->ns != b->ns)
        return a->ns < b->ns ? 1 : -1;
    return (a->who.tid > b->who.tid) - (a->who.tid < b->who.tid);
}

void blame_trim(struct blame *blame, size_t count)
{
    if (blame->shares.count > 1)
        qsort(blame->shares.items, blame->shares.count, sizeof(struct share), compare_shares);
    while (blame->shares.count > count)
        blame->others_ns += blame->shares.items[--blame->shares.count].holder.ns;
}

void blame_shrink(struct blame *blame, i64 ns)
{
    i64 whole = blame->others_ns + blame->idle_ns + blame->unknown_ns;

    vec_for_each (share, &blame->shares)
        whole += share->holder.ns;
    if (whole <= ns)
        return;
    vec_for_each (share, &blame->shares)
        share->holder.ns = (i64)((__int128)share->holder.ns * ns / whole);
    blame->others_ns = (i64)((__int128)blame->others_ns * ns / whole);
    blame->idle_ns = (i64)((__int128)blame->idle_ns * ns / whole);
    blame->unknown_ns = (i64)((__int128)blame->unknown_ns * ns / whole);
}

void blame_rank(const struct blame *blame, struct delays *delays)
{
    vec_for_each (share, &blame->shares)
        delays_add(delays, share->party, share->holder.ns);
    if (blame->others_ns)
        delays_add(delays, PARTY_OTHERS, blame->others_ns);
}

void blame_explain(struct blame *blame, struct stall *stall)
{
    blame_trim(blame, STALL_HOLDERS);
    stall->others_ns = blame->others_ns;
    stall->waking_ns = blame->idle_ns;
    stall->unknown_ns = stall->ns[STATE_WAIT] - blame->others_ns - blame->idle_ns;
    vec_for_each (share, &blame->shares) {
        if (share->holder.ns)
            stall->behind[stall->behind_count++] = share->holder;
        stall->unknown_ns -= share->holder.ns;
    }
}
