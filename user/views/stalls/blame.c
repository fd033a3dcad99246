#include "views/stalls/blame.h"

#define SLICES_PER_SWITCH 24
#define SLICES_SAVED 4000000
#define SAMPLES 4

/* 2^32 over the golden ratio: its multiples spread evenly, and follow no workload's rhythm. */
#define PHASE_STEP 0x9e3779b9U

/* `places` is never cleared: an entry counts only if the share there is of that thread. */
INLINE void add_share(struct blame *blame, struct blamer *blamer, const struct slice *slice, i64 ns)
{
    while (blamer->places.count <= slice->index)
        *vec_add(&blamer->places) = 0;

    u32 *place = &blamer->places.items[slice->index];

    if (*place >= blame->shares.count || blame->shares.items[*place].index != slice->index ||
        blame->shares.items[*place].holder.who.tid != slice->who.tid) {
        *place = blame->shares.count;
        *vec_add(&blame->shares) = (struct share){{slice->who, ns}, slice->index, slice->party};
        return;
    }

    struct share *share = &blame->shares.items[*place];

    share->holder.who = slice->who;
    share->holder.ns += ns;
    share->party = slice->party;
}

INLINE void add_slice(struct blame *blame, struct blamer *blamer, const struct slice *slice, i64 ns)
{
    if (slice->kind == SLICE_IDLE)
        blame->idle_ns += ns;
    else if (slice->kind == SLICE_UNKNOWN)
        blame->unknown_ns += ns;
    else if (ns)
        add_share(blame, blamer, slice, ns);
}

static bool afford(struct blamer *blamer, i64 slices, bool prominent)
{
    i64 earned = blamer->switches * SLICES_PER_SWITCH;
    i64 spent = max_i64(blamer->spent[prominent], earned) + slices;

    if (slices > SLICES_PER_SWITCH && spent > earned + SLICES_SAVED)
        return false;
    blamer->spent[prominent] = spent;
    return true;
}

static void add_samples(struct blame *blame, struct blamer *blamer, const struct history *history,
                        i64 from, i64 to)
{
    blamer->phase += PHASE_STEP;
    blame->estimated = true;
    for (int left = SAMPLES; left; left--) {
        i64 ns = (to - from) / left;
        i64 ts = from + (i64)((__int128)ns * blamer->phase >> 32);

        add_slice(blame, blamer, history_at(history, history_find(history, ts)), ns);
        from += ns;
    }
}

void blame_add(struct blame *blame, struct blamer *blamer, const struct history *history, i64 from,
               i64 to, bool prominent)
{
    if (from >= to)
        return;
    for (size_t i = 0; i < blame->shares.count; i++)
        blamer->places.items[blame->shares.items[i].index] = i;

    u64 number = history_find(history, from);
    i64 known = clamp_i64(history_at(history, number)->ts, from, to);

    blame->unknown_ns += known - from;
    if (!afford(blamer, (i64)(history->count - number), prominent)) {
        add_samples(blame, blamer, history, known, to);
        return;
    }
    for (from = known; from < to; number++) {
        i64 end = number + 1 < history->count ? history_at(history, number + 1)->ts : to;

        end = min_i64(end, to);
        add_slice(blame, blamer, history_at(history, number), end - from);
        from = end;
    }
}

static bool is_greater(const struct share *first, const struct share *second)
{
    const struct holder *a = &first->holder;
    const struct holder *b = &second->holder;

    return a->ns != b->ns ? a->ns > b->ns : a->who.tid < b->who.tid;
}

/* Of thousands few are kept, so each is put in its place among those, or summed at once. */
void blame_trim(struct blame *blame, size_t count)
{
    struct share *shares = blame->shares.items;
    size_t kept = 0;

    for (size_t i = 0; i < blame->shares.count; i++) {
        struct share share = shares[i];

        if (kept == count) {
            bool enters = is_greater(&share, &shares[kept - 1]);

            blame->others_ns += enters ? shares[--kept].holder.ns : share.holder.ns;
            if (!enters)
                continue;
        }

        size_t place = kept++;

        for (; place && is_greater(&share, &shares[place - 1]); place--)
            shares[place] = shares[place - 1];
        shares[place] = share;
    }
    blame->shares.count = kept;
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
        delays_add(delays, share->party, share->holder.ns, blame->estimated);
    if (blame->others_ns)
        delays_add(delays, PARTY_OTHERS, blame->others_ns, blame->estimated);
}

void blame_explain(struct blame *blame, struct stall *stall)
{
    blame_trim(blame, STALL_HOLDERS);
    stall->estimated = blame->estimated;
    stall->others_ns = blame->others_ns;
    stall->waking_ns = blame->idle_ns;
    stall->unknown_ns = stall->ns[STATE_WAIT] - blame->others_ns - blame->idle_ns;
    vec_for_each (share, &blame->shares) {
        if (share->holder.ns)
            stall->behind[stall->behind_count++] = share->holder;
        stall->unknown_ns -= share->holder.ns;
    }
}
