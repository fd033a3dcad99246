#include "views/stalls/worst.h"

#include "views/stalls/during.h"

/* Kept beyond the limit, to take the place of those that worst_revise() drops. */
#define SPARES 16

/* Likely stalls take at most this part of the list from notable ones, and possible ones none. */
#define LIKELY_PART 3

struct member {
    struct stall stall;
    i64 latest_ts; /* neither it nor any before it in the league ended later */
};

struct league {
    VEC(struct member) members;
    i64 floor_ns; /* one that is no longer cannot make the list */
};

struct worst {
    size_t limit;
    struct league leagues[VERDICT_IDLE];
    struct recent_ops recent;
    VEC(struct stall) list;
};

struct worst *worst_new(size_t limit)
{
    struct worst *worst = xcalloc(1, sizeof(*worst));

    worst->limit = limit;
    return worst;
}

void worst_free(struct worst *worst)
{
    for (int verdict = 0; verdict < VERDICT_IDLE; verdict++)
        vec_free(&worst->leagues[verdict].members);
    recent_ops_free(&worst->recent);
    vec_free(&worst->list);
    free(worst);
}

bool worst_wants(const struct worst *worst, i64 dur_ns, enum verdict verdict)
{
    return verdict != VERDICT_IDLE && dur_ns > worst->leagues[verdict].floor_ns;
}

static int compare_stalls(const void *first, const void *second)
{
    const struct stall *a = first;
    const struct stall *b = second;

    if (a->dur_ns != b->dur_ns)
        return a->dur_ns < b->dur_ns ? 1 : -1;
    if (a->ts != b->ts)
        return a->ts < b->ts ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static void note_latest(struct league *league, size_t i)
{
    struct member *member = &league->members.items[i];

    member->latest_ts = i ? max_i64(member->stall.ts, member[-1].latest_ts) : member->stall.ts;
}

static void cut_league(struct league *league, size_t count)
{
    if (league->members.count > 1)
        qsort(league->members.items, league->members.count, sizeof(struct member), compare_stalls);
    if (league->members.count > count) {
        league->floor_ns = max_i64(league->floor_ns, league->members.items[count].stall.dur_ns);
        league->members.count = count;
    }
    for (size_t i = 0; i < league->members.count; i++)
        note_latest(league, i);
}

static void enter_league(struct worst *worst, const struct stall *stall, enum verdict verdict)
{
    struct league *league = &worst->leagues[stall->doubtful ? verdict : VERDICT_CERTAIN];

    if (league->members.count >= 2 * (worst->limit + SPARES))
        cut_league(league, worst->limit + SPARES);
    vec_add(&league->members)->stall = *stall;
    note_latest(league, league->members.count - 1);
}

static void leave_league(struct league *league, size_t i)
{
    league->members.items[i] = league->members.items[--league->members.count];
    for (; i < league->members.count; i++)
        note_latest(league, i);
}

void worst_add(struct worst *worst, const struct stall *stall, enum verdict verdict)
{
    struct stall copy = *stall;

    copy.doubtful = verdict != VERDICT_CERTAIN;
    during_note_recent(&copy, &worst->recent);
    enter_league(worst, &copy, verdict);
}

void worst_add_op(struct worst *worst, i64 ts, const struct op *op)
{
    const struct overlap *added = recent_ops_add(&worst->recent, ts, op);

    for (int verdict = 0; verdict < VERDICT_IDLE; verdict++) {
        struct league *league = &worst->leagues[verdict];

        for (size_t i = league->members.count;
             i-- > 0 && league->members.items[i].latest_ts > ts - op->dur_ns;) {
            struct stall *stall = &league->members.items[i].stall;

            during_note(stall, added);
            if (verdict != VERDICT_CERTAIN && !stall->doubtful) {
                enter_league(worst, stall, VERDICT_CERTAIN);
                leave_league(league, i);
            }
        }
    }
}

bool worst_has_pauses(const struct worst *worst, i32 pid)
{
    return map_get(&worst->recent.paused, pid);
}

void worst_revise(struct worst *worst, u64 id, i64 since,
                  bool (*each)(struct stall *stall, const void *context), const void *context)
{
    for (struct league *league = worst->leagues; league < worst->leagues + VERDICT_IDLE; league++) {
        for (size_t i = league->members.count;
             i-- > 0 && league->members.items[i].latest_ts >= since;) {
            struct stall *stall = &league->members.items[i].stall;

            if (stall->id == id && stall->ts >= since && !each(stall, context))
                leave_league(league, i);
        }
    }
}

static i64 duration_at(const struct league *league, size_t i)
{
    return league->members.items[i].stall.dur_ns;
}

static void list_some(struct worst *worst, const struct league *league, size_t from, size_t to)
{
    for (size_t i = from; i < to && i < league->members.count && worst->list.count < worst->limit;
         i++)
        *vec_add(&worst->list) = league->members.items[i].stall;
}

const struct stall *worst_list(struct worst *worst, size_t *count)
{
    const struct league *certain = &worst->leagues[VERDICT_CERTAIN];
    const struct league *likely = &worst->leagues[VERDICT_LIKELY];
    size_t notable = 0;

    for (int verdict = 0; verdict < VERDICT_IDLE; verdict++)
        cut_league(&worst->leagues[verdict], worst->limit);
    while (notable < certain->members.count && duration_at(certain, notable) >= NOTABLE_NS)
        notable++;

    /* A likely one takes a place only from a shorter one. */
    for (size_t taken = 0; taken < worst->limit / LIKELY_PART && taken < likely->members.count;
         taken++) {
        if (notable + taken == worst->limit &&
            duration_at(certain, notable - 1) < duration_at(likely, taken))
            notable--;
    }
    worst->list.count = 0;
    list_some(worst, certain, 0, notable);
    list_some(worst, likely, 0, worst->limit);
    list_some(worst, &worst->leagues[VERDICT_POSSIBLE], 0, worst->limit);
    list_some(worst, certain, notable, worst->limit);
    *count = worst->list.count;
    return worst->list.items;
}
