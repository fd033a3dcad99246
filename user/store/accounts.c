#include "store/accounts.h"

#include "records/thread_clock.h"
#include "store/pieces.h"

/*
 * A switch reaches through a thread's account and totals to its histogram, and with many threads
 * each step misses the cache. Switches wait in a batch, so that their misses can overlap.
 */
#define BATCH_SIZE 32

/* Up to this many accounts stay in the second-level cache, and fetching ahead would only cost. */
#define CACHED_THREADS 2048

struct account {
    const struct thread *thread;
    struct life *life; /* NULL until it is first counted */
    bool counting;     /* it is selected, and its state is known */
    struct thread_clock clock;
    i64 opened_ts;       /* of the open stretch, which the clock may be past */
    i64 earlier_wait_ns; /* in its pieces that are filled in */
    piece_list pieces;
    struct totals *totals; /* as last looked up in this interval, or NULL */
    i32 totals_cpu;
    /* Moved later by the time that is not counted, so that the ledger leaves that out. */
    i64 began_ts;
};

struct accounts {
    const struct threads *threads;
    struct ledger *ledger;
    unsigned want;
    i64 interval_ts;
    u64 lives;
    VEC(struct account) by_index;
    size_t batched;
    struct event batch[BATCH_SIZE];
};

struct accounts *accounts_new(const struct threads *threads, struct ledger *ledger, unsigned want,
                              i64 start_ts)
{
    struct accounts *accounts = xcalloc(1, sizeof(*accounts));

    *accounts = (struct accounts){threads, ledger, want, start_ts};
    return accounts;
}

void accounts_free(struct accounts *accounts)
{
    vec_for_each (account, &accounts->by_index)
        vec_free(&account->pieces);
    vec_free(&accounts->by_index);
    free(accounts);
}

INLINE struct account *account_of(struct accounts *accounts, const struct thread *thread)
{
    while (UNLIKELY(accounts->by_index.count <= thread->index))
        *vec_add(&accounts->by_index) = (struct account){0};
    return &accounts->by_index.items[thread->index];
}

INLINE struct totals *totals_on(struct accounts *accounts, struct account *account, int cpu)
{
    if (UNLIKELY(!account->totals ||
                 (account->totals_cpu != cpu && accounts->want & WANT_PER_CPU))) {
        account->totals = ledger_totals(accounts->ledger, account->life, cpu < 0 ? 0 : cpu);
        account->totals_cpu = cpu;
    }
    return account->totals;
}

/* Adds the open stretch to `ns` as far as the thread's state tells, and returns its growth. */
static struct growth estimate_stretch(const struct account *account, i64 ts, i64 ns[STATE_COUNT])
{
    struct growth growth = growth_estimate(account->thread, account->clock.ts, ts);
    struct stretch stretch =
        account_advance(&(struct reading){account->clock.ts},
                        &(struct reading){ts, growth.run_ns, growth.queued_ns});

    account_add(ns, &stretch, account->clock.state, growth.throttled_ns);
    return growth;
}

/* The next growth pays first for what was estimated. */
static void borrow(struct account *account, struct growth growth)
{
    struct growth *owed = &account->clock.owed;

    owed->run_ns = thread_clock_due(owed->run_ns, -growth.run_ns);
    owed->queued_ns = thread_clock_due(owed->queued_ns, -growth.queued_ns);
}

/* Closes the open stretch by estimate. */
static void split_stretch(struct accounts *accounts, struct account *account, i64 ts)
{
    borrow(account,
           estimate_stretch(account, ts, totals_on(accounts, account, account->thread->cpu)->ns));
    account->clock.ts = ts;
}

/* Fills in the pieces as far as the thread's state tells. */
static void estimate_pieces(struct account *account)
{
    struct thread_clock *clock = &account->clock;

    if (!account->pieces.count)
        return;

    struct growth growth = growth_estimate(account->thread, account->pieces.items->from, clock->ts);

    borrow(account, growth);
    account->earlier_wait_ns += pieces_fill(&account->pieces, clock->state, clock->ts, &growth);
}

/* Gives the part of the stretch that is in this interval, whose growth is left in `growth`. */
INLINE struct stretch close_stretch(struct account *account, i64 ts, struct growth *growth)
{
    struct thread_clock *clock = &account->clock;

    if (UNLIKELY(account->pieces.count)) {
        struct growth all = {thread_clock_due(clock->owed.run_ns, growth->run_ns),
                             thread_clock_due(clock->owed.queued_ns, growth->queued_ns),
                             growth->throttled_ns};

        account->earlier_wait_ns += pieces_fill(&account->pieces, clock->state, ts, &all);
        clock->owed = (struct growth){0};
        *growth = all;
    }
    account->opened_ts = ts;
    return thread_clock_close(clock, ts, *growth);
}

static void begin_life(struct accounts *accounts, struct account *account, i64 ts)
{
    account->life = ledger_life(accounts->ledger, ++accounts->lives);
    account->totals = NULL;
    account->began_ts = account->clock.ts = ts;
}

/* While a thread is not counted, clock.ts is the time up to which that has been allowed for. */
static void leave_out(const struct accounts *accounts, struct account *account, i64 ts)
{
    account->began_ts =
        max_i64(account->began_ts, accounts->interval_ts) + (ts - account->clock.ts);
    account->clock.ts = ts;
}

static void resume(struct accounts *accounts, struct account *account, const struct thread *thread,
                   i64 ts, enum state state)
{
    if (!thread->who.selected || state >= STATE_COUNT || threads_in_gap(accounts->threads))
        return;
    if (!account->life)
        begin_life(accounts, account, ts);
    leave_out(accounts, account, ts);
    account->thread = thread;
    account->counting = true;
    account->clock.state = state;
    account->clock.owed = (struct growth){0};
    account->opened_ts = ts;
    account->earlier_wait_ns = 0;
}

static void suspend(struct accounts *accounts, struct account *account, i64 ts)
{
    estimate_pieces(account);
    if (account->counting)
        split_stretch(accounts, account, ts);
    account->counting = false;
}

static void end_life(struct accounts *accounts, struct account *account, i64 ts)
{
    static const i64 none[STATE_COUNT];

    estimate_pieces(account);
    if (account->counting)
        split_stretch(accounts, account, ts);
    else
        leave_out(accounts, account, ts);
    life_identify(account->life, &account->thread->who, account->began_ts);
    life_set_open(account->life, none, max_i64(account->thread->cpu, 0));
    life_end(account->life, ts);
    account->life = NULL;
}

INLINE void count_duration(struct totals *totals, enum histogram_kind kind, i64 ns)
{
    histogram_add(&totals->histograms[kind], bucket_of(ns), 1);
}

INLINE void switch_out(struct accounts *accounts, const struct event *event)
{
    struct account *account = account_of(accounts, event->thread);
    const struct switch_event *sw = &event->sw;

    if (UNLIKELY(!account->counting)) {
        resume(accounts, account, event->thread, event->ts, sw->prev_state);
        return;
    }

    i64 slice_ns = event->ts - account->opened_ts;
    struct totals *totals = totals_on(accounts, account, event->cpu);
    struct growth growth = growth_of_prev(sw);
    struct stretch stretch = close_stretch(account, event->ts, &growth);

    account_add(totals->ns, &stretch, account->clock.state, 0);
    totals->voluntary += sw->voluntary;
    totals->involuntary += !sw->voluntary;
    if (accounts->want & WANT_HISTOGRAMS)
        count_duration(totals, HISTOGRAM_SLICE, slice_ns);
    account->clock.state = sw->prev_state;
    account->counting = sw->prev_state < STATE_COUNT;
}

INLINE void switch_in(struct accounts *accounts, const struct event *event)
{
    const struct switch_event *sw = &event->sw;
    struct account *account = account_of(accounts, sw->next);

    if (UNLIKELY(!account->counting)) {
        resume(accounts, account, sw->next, event->ts, STATE_RUN);
        return;
    }

    i64 off_ns = event->ts - account->opened_ts;
    struct totals *totals = totals_on(accounts, account, event->cpu);
    struct growth growth = growth_of_next(sw);
    struct stretch stretch = close_stretch(account, event->ts, &growth);
    i64 wait_ns = account->earlier_wait_ns +
                  stretch_wait(&stretch, account->clock.state, growth.throttled_ns);

    account->earlier_wait_ns = 0;
    account_add(totals->ns, &stretch, account->clock.state, growth.throttled_ns);
    count_duration(totals, HISTOGRAM_WAIT, wait_ns);
    totals->wait_max_ns = max_i64(totals->wait_max_ns, wait_ns);
    if (accounts->want & WANT_HISTOGRAMS)
        count_duration(totals, HISTOGRAM_OFF, off_ns);
    account->clock.state = STATE_RUN;
}

static void add_present(struct accounts *accounts, struct account *account,
                        const struct event *event)
{
    enum state state = event->present.state;

    if (!account->counting) {
        resume(accounts, account, event->thread, event->ts, state);
        return;
    }

    struct growth growth = event->present.growth;
    struct stretch stretch = close_stretch(account, event->ts, &growth);

    account_add(totals_on(accounts, account, account->thread->cpu)->ns, &stretch,
                account->clock.state, growth.throttled_ns);
    account->clock.state = state;
    account->counting = state < STATE_COUNT;
}

static void add_change(struct accounts *accounts, struct account *account,
                       const struct event *event)
{
    const struct identity *who = &event->thread->who;

    if (!account->life)
        return;
    if (who->selected && !event->next->selected) {
        suspend(accounts, account, event->ts);
        end_life(accounts, account, event->ts);
    } else if (accounts->want & WANT_CGROUPS && who->cgroup != event->next->cgroup) {
        end_life(accounts, account, event->ts);
        begin_life(accounts, account, event->ts);
    }
}

static void add_thread_event(struct accounts *accounts, const struct event *event)
{
    struct account *account = account_of(accounts, event->thread);

    if (event->type == EVENT_MIGRATE && account->counting) {
        totals_on(accounts, account, event->migrate.to)->migrations++;
    } else if (event->type == EVENT_PRESENT) {
        add_present(accounts, account, event);
    } else if (event->type == EVENT_FORK && !account->counting) {
        resume(accounts, account, event->thread, event->ts, STATE_SLEEP);
    } else if (event->type == EVENT_EXEC || event->type == EVENT_CHANGE) {
        add_change(accounts, account, event);
    } else if (event->type == EVENT_EXIT) {
        if (account->life)
            end_life(accounts, account, event->ts);
        *account = (struct account){0};
    }
}

INLINE void prefetch(const void *object, size_t size)
{
    for (size_t at = 0; at < size; at += 64)
        __builtin_prefetch((const char *)object + at);
}

INLINE void prefetch_totals(struct accounts *accounts, const struct thread *thread)
{
    const struct totals *totals = thread ? account_of(accounts, thread)->totals : NULL;

    if (totals)
        prefetch(totals, sizeof(*totals));
}

INLINE void prefetch_waits(struct accounts *accounts, const struct thread *thread)
{
    const struct totals *totals = thread ? account_of(accounts, thread)->totals : NULL;

    if (totals && totals->histograms[HISTOGRAM_WAIT])
        prefetch(totals->histograms[HISTOGRAM_WAIT], 256);
}

static void count_batch(struct accounts *accounts)
{
    const struct event *end = accounts->batch + accounts->batched;

    if (accounts->by_index.count > CACHED_THREADS) {
        for (const struct event *event = accounts->batch; event < end; event++) {
            if (event->thread)
                prefetch(account_of(accounts, event->thread), sizeof(struct account));
            if (event->sw.next)
                prefetch(account_of(accounts, event->sw.next), sizeof(struct account));
        }
        for (const struct event *event = accounts->batch; event < end; event++) {
            prefetch_totals(accounts, event->thread);
            prefetch_totals(accounts, event->sw.next);
        }
        for (const struct event *event = accounts->batch; event < end; event++)
            prefetch_waits(accounts, event->sw.next);
    }
    for (const struct event *event = accounts->batch; event < end; event++) {
        if (event->thread)
            switch_out(accounts, event);
        if (event->sw.next)
            switch_in(accounts, event);
    }
    accounts->batched = 0;
}

void accounts_add(struct accounts *accounts, const struct event *event)
{
    if (event->type == EVENT_SWITCH) {
        accounts->batch[accounts->batched++] = *event;
        if (accounts->batched == BATCH_SIZE)
            count_batch(accounts);
        return;
    }
    count_batch(accounts);
    if (event->type == EVENT_GAP && !threads_in_gap(accounts->threads)) {
        vec_for_each (account, &accounts->by_index)
            suspend(accounts, account, event->ts);
    } else if (event->thread) {
        add_thread_event(accounts, event);
    }
}

/* Returns whether its open stretch leaves a piece, which the ledger is then to leave out. */
static bool cut_account(struct accounts *accounts, struct account *account, i64 ts)
{
    const struct thread *thread = account->thread;
    i64 from = max_i64(thread->since, account->clock.ts);
    bool leaves_piece = account->counting && thread->state < STATE_SLEEP && from < ts;
    i64 open_ns[STATE_COUNT] = {0};

    if (leaves_piece) {
        split_stretch(accounts, account, from);
        *vec_add(&account->pieces) = (struct piece){from, ts, thread->state};
    }
    if (account->counting && !leaves_piece)
        estimate_stretch(account, ts, open_ns);
    else
        leave_out(accounts, account, ts);
    life_identify(account->life, &thread->who, account->began_ts);
    life_set_open(account->life, open_ns, max_i64(thread->cpu, 0));
    account->totals = NULL;
    return leaves_piece;
}

size_t accounts_cut(struct accounts *accounts, i64 ts)
{
    size_t pieces = 0;

    count_batch(accounts);
    vec_for_each (account, &accounts->by_index)
        if (account->life)
            pieces += cut_account(accounts, account, ts);
    accounts->interval_ts = ts;
    return pieces;
}

void accounts_place_pieces(struct accounts *accounts, struct draft *draft)
{
    bool per_cpu = accounts->want & WANT_PER_CPU;

    vec_for_each (account, &accounts->by_index) {
        const piece_list *pieces = &account->pieces;
        struct piece *piece = pieces->count ? &pieces->items[pieces->count - 1] : NULL;

        if (!piece || piece->draft)
            continue;
        piece->draft = draft;
        piece->totals = draft_add_open(draft, &account->thread->who,
                                       per_cpu ? max_i64(account->thread->cpu, 0) : -1);
    }
}

void accounts_estimate_pieces(struct accounts *accounts, const struct draft *draft)
{
    count_batch(accounts);
    vec_for_each (account, &accounts->by_index)
        if (account->pieces.count && account->pieces.items->draft == draft)
            estimate_pieces(account);
}
