#include "records/ledger.h"

#include <string.h>

#include "base/alloc.h"

/* Reports that a life may be missing from before it is given up. One is a thread on its way out. */
#define MISSED_REPORTS_LIMIT 2

/* A life's totals on one CPU. */
struct cell {
    struct totals totals;
    struct cell *next;
    i32 cpu;
    bool used;
};

struct life {
    struct cell first;
    struct identity who;
    u64 key;
    i64 began_ts;
    i64 ended_ts;
    i64 open_ns[STATE_COUNT];
    i64 advanced_ns[STATE_COUNT]; /* reported already, and not yet covered by closed stretches */
    i32 open_cpu;
    u8 missed;
    bool seen;
    bool ended;
    bool finished; /* it has had its last report */
};

struct ledger {
    struct map by_key;
    VEC(struct life *) lives;
    VEC(struct usage) usages;
    i64 interval_start;
    bool per_cpu;
};

struct ledger *ledger_new(i64 start_ts, bool per_cpu)
{
    struct ledger *ledger = xcalloc(1, sizeof(*ledger));

    ledger->interval_start = start_ts;
    ledger->per_cpu = per_cpu;
    return ledger;
}

static void clear_cells(struct life *life)
{
    for (struct cell *cell = life->first.next, *next; cell; cell = next) {
        next = cell->next;
        totals_clear(&cell->totals);
        free(cell);
    }
    totals_clear(&life->first.totals);
    life->first.next = NULL;
    life->first.used = false;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    vec_for_each (life, &ledger->lives)
        clear_cells(*life);
    map_free(&ledger->by_key, free);
    vec_free(&ledger->lives);
    vec_free(&ledger->usages);
    free(ledger);
}

struct life *ledger_life(struct ledger *ledger, u64 key)
{
    struct life *life = map_get(&ledger->by_key, key);

    if (life)
        return life;
    life = xcalloc(1, sizeof(*life));
    life->key = key;
    map_put(&ledger->by_key, key, life);
    *vec_add(&ledger->lives) = life;
    return life;
}

void life_identify(struct life *life, const struct identity *who, i64 began_ts)
{
    life->who = *who;
    life->began_ts = began_ts;
}

struct totals *ledger_totals(struct ledger *ledger, struct life *life, int cpu)
{
    struct cell *cell = &life->first;

    if (!ledger->per_cpu)
        cpu = -1;
    for (; cell->used && cell->cpu != cpu; cell = cell->next) {
        if (!cell->next)
            cell->next = xcalloc(1, sizeof(*cell));
    }
    cell->used = true;
    cell->cpu = cpu;
    return &cell->totals;
}

void life_set_open(struct life *life, const i64 ns[STATE_COUNT], int cpu)
{
    memcpy(life->open_ns, ns, sizeof(life->open_ns));
    life->open_cpu = cpu;
    life->seen = true;
}

void life_end(struct life *life, i64 ts)
{
    life->ended = true;
    life->ended_ts = ts;
}

size_t ledger_unseen(const struct ledger *ledger)
{
    size_t count = 0;

    vec_for_each (life, &ledger->lives)
        count += !(*life)->seen && !(*life)->ended && !(*life)->missed;
    return count;
}

/* Takes up to `amount` of a state's time out of the life's cells, and returns what it took. */
static i64 take(struct life *life, enum state state, i64 amount)
{
    i64 taken = 0;

    for (struct cell *cell = &life->first; cell && taken < amount; cell = cell->next) {
        i64 part = min_i64(cell->totals.ns[state], amount - taken);

        cell->totals.ns[state] -= part;
        taken += part;
    }
    return taken;
}

static i64 spent_in(const struct life *life, enum state state)
{
    i64 sum = 0;

    for (const struct cell *cell = &life->first; cell; cell = cell->next)
        sum += cell->totals.ns[state];
    return sum;
}

/*
 * An open stretch can turn out otherwise than it looked: a wait was throttling, say. The advance
 * cannot be taken back from that state, so it stays owed and the interval is too long by as much.
 * Run time is the last to give, since the kernel's figure for it is the hardest.
 */
static void trim(struct life *life, i64 excess)
{
    static const enum state order[] = {STATE_STOLEN,    STATE_SLEEP, STATE_BLOCKED,
                                       STATE_THROTTLED, STATE_WAIT,  STATE_RUN};

    for (size_t i = 0; i < COUNT_OF(order) && excess > 0; i++) {
        i64 taken = take(life, order[i], excess);

        life->advanced_ns[order[i]] -= taken;
        excess -= taken;
    }
}

/* Makes the life's cells add up to `duration`. */
static void settle(struct ledger *ledger, struct life *life, i64 duration)
{
    int home_cpu = life->seen || !life->first.used ? life->open_cpu : life->first.cpu;
    struct totals *home = ledger_totals(ledger, life, home_cpu);
    i64 total = 0;

    for (int state = 0; state < STATE_COUNT; state++) {
        i64 owed = life->advanced_ns[state];

        /* Closed stretches pay first: the advance was made for the earliest of them. */
        if (owed > 0)
            owed -= take(life, state, owed);

        i64 due = life->open_ns[state] - owed;

        home->ns[state] += max_i64(due, 0);
        life->advanced_ns[state] = life->open_ns[state] + max_i64(-due, 0);
        total += spent_in(life, state);
    }
    if (total > duration) {
        trim(life, total - duration);
        return;
    }

    /* A thread that no report can find is past its exit, and runnable until its last switch. */
    home->ns[STATE_WAIT] += duration - total;
    life->advanced_ns[STATE_WAIT] += duration - total;
}

/* Whether the life is given up. */
static bool miss(struct life *life)
{
    if (life->seen || life->ended) {
        life->missed = 0;
        return false;
    }
    return ++life->missed >= MISSED_REPORTS_LIMIT;
}

static void add_usages(struct ledger *ledger, const struct life *life)
{
    for (const struct cell *cell = &life->first; cell; cell = cell->next) {
        const struct totals *totals = &cell->totals;

        if (totals_duration(totals) || totals->voluntary || totals->involuntary ||
            totals->migrations || totals->histograms[HISTOGRAM_WAIT] || totals->counters)
            *vec_add(&ledger->usages) = (struct usage){&life->who, cell->cpu, totals};
    }
}

i64 ledger_close(struct ledger *ledger, i64 ts, struct report *report)
{
    i64 vanished = 0;

    vec_for_each (each, &ledger->lives) {
        struct life *life = *each;
        i64 from = max_i64(life->began_ts, ledger->interval_start);
        i64 to = life->ended ? min_i64(life->ended_ts, ts) : ts;
        bool given_up = miss(life);

        life->finished = life->ended || given_up;
        vanished += given_up;
        if (!life->who.id || given_up)
            continue;
        settle(ledger, life, max_i64(to - from, 0));
        add_usages(ledger, life);
    }
    report->dur_ns = ts - ledger->interval_start;
    report->usages = ledger->usages.items;
    report->count = ledger->usages.count;
    ledger->interval_start = ts;
    return vanished;
}

void ledger_release(struct ledger *ledger)
{
    size_t kept = 0;

    /* While they are at their fullest, so that only what an earlier burst took is given back. */
    vec_shrink(&ledger->lives);
    vec_shrink(&ledger->usages);
    map_shrink(&ledger->by_key);
    vec_for_each (each, &ledger->lives) {
        struct life *life = *each;

        /* Counts that came ahead of the name wait for it. */
        if (life->who.id || life->finished)
            clear_cells(life);
        if (life->finished) {
            free(map_remove(&ledger->by_key, life->key));
            continue;
        }
        memset(life->open_ns, 0, sizeof(life->open_ns));
        life->seen = false;
        ledger->lives.items[kept++] = life;
    }
    ledger->lives.count = kept;
    ledger->usages.count = 0;
}
