#include "views/stalls/worst.h"

#include <stdio.h>

#define RECENT_OPS 1024

/* Kept beyond the limit, to take the place of those that worst_revise() drops. */
#define SPARES 16

/* Likely stalls take at most this part of the list from notable ones, and possible ones none. */
#define LIKELY_PART 3

struct league {
    VEC(struct stall) stalls;
    i64 floor_ns; /* one that is no longer cannot make the list */
};

struct worst {
    size_t limit;
    struct league leagues[VERDICT_IDLE];
    struct overlap ops[RECENT_OPS];
    u64 op_count;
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
        vec_free(&worst->leagues[verdict].stalls);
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

static void cut_league(struct league *league, size_t count)
{
    if (league->stalls.count > 1)
        qsort(league->stalls.items, league->stalls.count, sizeof(struct stall), compare_stalls);
    if (league->stalls.count > count) {
        league->floor_ns = max_i64(league->floor_ns, league->stalls.items[count].dur_ns);
        league->stalls.count = count;
    }
}

static void enter_league(struct worst *worst, const struct stall *stall, enum verdict verdict)
{
    struct league *league = &worst->leagues[stall->doubtful ? verdict : VERDICT_CERTAIN];

    if (league->stalls.count >= 2 * (worst->limit + SPARES))
        cut_league(league, worst->limit + SPARES);
    *vec_add(&league->stalls) = *stall;
}

static bool is_pause(const struct overlap *op)
{
    return !op->concurrent && op->kind != OP_SPAN;
}

/* Whether an operation is of the stalled thread's process, or of one that it waited for. */
static bool concerns(const struct overlap *op, const struct stall *stall)
{
    bool found = op->pid == UNMEASURED || op->pid == stall->who.pid;

    for (u32 i = 0; i < stall->behind_count; i++)
        found |= op->pid == stall->behind[i].who.pid;
    for (u32 i = 0; i < stall->waker_count; i++)
        found |=
            stall->woken_by[i].context == WAKE_BY_THREAD && op->pid == stall->woken_by[i].who.pid;
    return found;
}

/* A pause stops the threads that it wakes as it ends. Others just happen to sleep through it. */
static bool stopped(const struct overlap *op, const struct stall *stall, i64 overlap_ns)
{
    if (!is_pause(op) || op->pid != stall->who.pid || overlap_ns < stall->dur_ns / 2)
        return false;
    if (op->tid != UNMEASURED)
        return stall->waker_count && stall->woken_by[0].who.tid == op->tid;
    return stall->dur_ns - overlap_ns < NOTABLE_NS;
}

/* Keeps those that cover most of the stall, in that order. */
static void note_op(struct stall *stall, const struct overlap *op)
{
    i64 ns = min_i64(op->ts, stall->ts) - max_i64(op->ts - op->dur_ns, stall->ts - stall->dur_ns);
    u32 place = stall->during_count;

    if (ns <= 0 || !concerns(op, stall))
        return;
    if (stopped(op, stall, ns))
        stall->doubtful = false;
    for (; place && stall->during[place - 1].ns < ns; place--) {
        if (place < STALL_OPS)
            stall->during[place] = stall->during[place - 1];
    }
    if (place == STALL_OPS)
        return;
    stall->during[place] = *op;
    stall->during[place].ns = ns;
    stall->during_count += stall->during_count < STALL_OPS;
}

static u64 oldest_op(const struct worst *worst)
{
    return worst->op_count > RECENT_OPS ? worst->op_count - RECENT_OPS : 0;
}

void worst_add(struct worst *worst, const struct stall *stall, enum verdict verdict)
{
    struct stall copy = *stall;

    copy.doubtful = verdict != VERDICT_CERTAIN;
    for (u64 i = worst->op_count; i > oldest_op(worst); i--) {
        const struct overlap *op = &worst->ops[(i - 1) % RECENT_OPS];

        if (op->ts <= stall->ts - stall->dur_ns)
            break;
        note_op(&copy, op);
    }
    enter_league(worst, &copy, verdict);
}

void worst_add_op(struct worst *worst, i64 ts, const struct op *op)
{
    struct overlap *recent = &worst->ops[worst->op_count++ % RECENT_OPS];

    *recent = (struct overlap){op->kind, op->concurrent, "", op->pid, op->tid, ts, op->dur_ns};
    snprintf(recent->name, sizeof(recent->name), "%s", op->name);
    for (int verdict = 0; verdict < VERDICT_IDLE; verdict++) {
        struct league *league = &worst->leagues[verdict];

        for (size_t i = league->stalls.count; i-- > 0;) {
            struct stall *stall = &league->stalls.items[i];

            note_op(stall, recent);
            if (verdict != VERDICT_CERTAIN && !stall->doubtful) {
                enter_league(worst, stall, VERDICT_CERTAIN);
                *stall = league->stalls.items[--league->stalls.count];
            }
        }
    }
}

bool worst_has_pauses(const struct worst *worst, i32 pid)
{
    for (u64 i = worst->op_count; i > oldest_op(worst); i--) {
        const struct overlap *op = &worst->ops[(i - 1) % RECENT_OPS];

        if (op->pid == pid && is_pause(op))
            return true;
    }
    return false;
}

void worst_revise(struct worst *worst, u64 id, i64 since,
                  bool (*each)(struct stall *stall, const void *context), const void *context)
{
    for (struct league *league = worst->leagues; league < worst->leagues + VERDICT_IDLE; league++) {
        for (size_t i = league->stalls.count; i-- > 0;) {
            struct stall *stall = &league->stalls.items[i];

            if (stall->id == id && stall->ts >= since && !each(stall, context))
                *stall = league->stalls.items[--league->stalls.count];
        }
    }
}

static void list_some(struct worst *worst, const struct league *league, size_t from, size_t to)
{
    for (size_t i = from; i < to && i < league->stalls.count && worst->list.count < worst->limit;
         i++)
        *vec_add(&worst->list) = league->stalls.items[i];
}

const struct stall *worst_list(struct worst *worst, size_t *count)
{
    const struct league *certain = &worst->leagues[VERDICT_CERTAIN];
    const struct league *likely = &worst->leagues[VERDICT_LIKELY];
    size_t notable = 0;

    for (int verdict = 0; verdict < VERDICT_IDLE; verdict++)
        cut_league(&worst->leagues[verdict], worst->limit);
    while (notable < certain->stalls.count && certain->stalls.items[notable].dur_ns >= NOTABLE_NS)
        notable++;

    /* A likely one takes a place only from a shorter one. */
    for (size_t taken = 0; taken < worst->limit / LIKELY_PART && taken < likely->stalls.count;
         taken++) {
        if (notable + taken == worst->limit &&
            certain->stalls.items[notable - 1].dur_ns < likely->stalls.items[taken].dur_ns)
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
