#include "store/accountant.h"

#include "records/ledger.h"
#include "records/thread_clock.h"
#include "store/idle.h"
#include "store/pieces.h"

/* A report gives up waiting for switches after this long, or with this many usages behind it. */
#define PATIENCE_NS (5 * SECOND)
#define OUTBOX_LIMIT 100000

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

struct accountant {
    const struct threads *threads;
    unsigned want;
    struct ledger *ledger;
    VEC(struct account) accounts; /* by index */
    u64 lives;
    i64 interval_ts;
    struct idle *idle; /* NULL without WANT_IDLE */
    struct outbox outbox;
    struct report report;
    bool lent; /* the report, as the ledger made it */
};

struct accountant *accountant_new(const struct run *run, const struct threads *threads,
                                  unsigned want)
{
    struct accountant *accountant = xcalloc(1, sizeof(*accountant));

    accountant->threads = threads;
    accountant->want = want;
    accountant->ledger = ledger_new(run->start_ts, want & WANT_PER_CPU);
    accountant->interval_ts = run->start_ts;
    accountant->report.cpu_limit = run->cpu_limit;
    accountant->idle = want & WANT_IDLE ? idle_new(run, threads) : NULL;
    return accountant;
}

void accountant_free(struct accountant *accountant)
{
    if (!accountant)
        return;
    ledger_free(accountant->ledger);
    vec_for_each (account, &accountant->accounts)
        vec_free(&account->pieces);
    vec_free(&accountant->accounts);
    outbox_free(&accountant->outbox);
    idle_free(accountant->idle);
    free(accountant);
}

INLINE struct account *account_of(struct accountant *accountant, const struct thread *thread)
{
    while (UNLIKELY(accountant->accounts.count <= thread->index))
        *vec_add(&accountant->accounts) = (struct account){0};
    return &accountant->accounts.items[thread->index];
}

INLINE struct totals *totals_on(struct accountant *accountant, struct account *account, int cpu)
{
    if (UNLIKELY(!account->totals ||
                 (account->totals_cpu != cpu && accountant->want & WANT_PER_CPU))) {
        account->totals = ledger_totals(accountant->ledger, account->life, cpu < 0 ? 0 : cpu);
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
static void split_stretch(struct accountant *accountant, struct account *account, i64 ts)
{
    borrow(account,
           estimate_stretch(account, ts, totals_on(accountant, account, account->thread->cpu)->ns));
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

static void begin_life(struct accountant *accountant, struct account *account, i64 ts)
{
    account->life = ledger_life(accountant->ledger, ++accountant->lives);
    account->totals = NULL;
    account->began_ts = account->clock.ts = ts;
}

/* While a thread is not counted, clock.ts is the time up to which that has been allowed for. */
static void leave_out(const struct accountant *accountant, struct account *account, i64 ts)
{
    account->began_ts =
        max_i64(account->began_ts, accountant->interval_ts) + (ts - account->clock.ts);
    account->clock.ts = ts;
}

static void resume(struct accountant *accountant, struct account *account,
                   const struct thread *thread, i64 ts, enum state state)
{
    if (!thread->who.selected || state >= STATE_COUNT || threads_in_gap(accountant->threads))
        return;
    if (!account->life)
        begin_life(accountant, account, ts);
    leave_out(accountant, account, ts);
    account->thread = thread;
    account->counting = true;
    account->clock.state = state;
    account->clock.owed = (struct growth){0};
    account->opened_ts = ts;
    account->earlier_wait_ns = 0;
}

static void suspend(struct accountant *accountant, struct account *account, i64 ts)
{
    estimate_pieces(account);
    if (account->counting)
        split_stretch(accountant, account, ts);
    account->counting = false;
}

static void end_life(struct accountant *accountant, struct account *account, i64 ts)
{
    static const i64 none[STATE_COUNT];

    estimate_pieces(account);
    if (account->counting)
        split_stretch(accountant, account, ts);
    else
        leave_out(accountant, account, ts);
    life_identify(account->life, &account->thread->who, account->began_ts);
    life_set_open(account->life, none, max_i64(account->thread->cpu, 0));
    life_end(account->life, ts);
    account->life = NULL;
}

INLINE void count_duration(struct totals *totals, enum histogram_kind kind, i64 ns)
{
    struct histogram *histogram = totals->histograms[kind];

    (histogram ? histogram : totals_histogram(totals, kind))->counts[bucket_of(ns)]++;
}

INLINE void switch_out(struct accountant *accountant, const struct event *event)
{
    struct account *account = account_of(accountant, event->thread);
    const struct switch_event *sw = &event->sw;

    if (UNLIKELY(!account->counting)) {
        resume(accountant, account, event->thread, event->ts, sw->prev_state);
        return;
    }

    i64 slice_ns = event->ts - account->opened_ts;
    struct totals *totals = totals_on(accountant, account, event->cpu);
    struct growth growth = growth_of_prev(sw);
    struct stretch stretch = close_stretch(account, event->ts, &growth);

    account_add(totals->ns, &stretch, account->clock.state, 0);
    totals->voluntary += sw->voluntary;
    totals->involuntary += !sw->voluntary;
    if (accountant->want & WANT_HISTOGRAMS)
        count_duration(totals, HISTOGRAM_SLICE, slice_ns);
    account->clock.state = sw->prev_state;
    account->counting = sw->prev_state < STATE_COUNT;
}

INLINE void switch_in(struct accountant *accountant, const struct event *event)
{
    const struct switch_event *sw = &event->sw;
    struct account *account = account_of(accountant, sw->next);

    if (UNLIKELY(!account->counting)) {
        resume(accountant, account, sw->next, event->ts, STATE_RUN);
        return;
    }

    i64 off_ns = event->ts - account->opened_ts;
    struct totals *totals = totals_on(accountant, account, event->cpu);
    struct growth growth = growth_of_next(sw);
    struct stretch stretch = close_stretch(account, event->ts, &growth);
    i64 wait_ns = account->earlier_wait_ns +
                  stretch_wait(&stretch, account->clock.state, growth.throttled_ns);

    account->earlier_wait_ns = 0;
    account_add(totals->ns, &stretch, account->clock.state, growth.throttled_ns);
    count_duration(totals, HISTOGRAM_WAIT, wait_ns);
    totals->wait_max_ns = max_i64(totals->wait_max_ns, wait_ns);
    if (accountant->want & WANT_HISTOGRAMS)
        count_duration(totals, HISTOGRAM_OFF, off_ns);
    account->clock.state = STATE_RUN;
}

static void add_present(struct accountant *accountant, struct account *account,
                        const struct event *event)
{
    enum state state = event->present.state;

    if (!account->counting) {
        resume(accountant, account, event->thread, event->ts, state);
        return;
    }

    struct growth growth = event->present.growth;
    struct stretch stretch = close_stretch(account, event->ts, &growth);

    account_add(totals_on(accountant, account, account->thread->cpu)->ns, &stretch,
                account->clock.state, growth.throttled_ns);
    account->clock.state = state;
    account->counting = state < STATE_COUNT;
}

static void add_change(struct accountant *accountant, struct account *account,
                       const struct event *event)
{
    const struct identity *who = &event->thread->who;

    if (!account->life)
        return;
    if (who->selected && !event->next->selected) {
        suspend(accountant, account, event->ts);
        end_life(accountant, account, event->ts);
    } else if (accountant->want & WANT_CGROUPS && who->cgroup != event->next->cgroup) {
        end_life(accountant, account, event->ts);
        begin_life(accountant, account, event->ts);
    }
}

static void add_thread_event(struct accountant *accountant, const struct event *event)
{
    struct account *account = account_of(accountant, event->thread);

    if (event->type == EVENT_MIGRATE && account->counting) {
        totals_on(accountant, account, event->migrate.to)->migrations++;
    } else if (event->type == EVENT_PRESENT) {
        add_present(accountant, account, event);
    } else if (event->type == EVENT_FORK && !account->counting) {
        resume(accountant, account, event->thread, event->ts, STATE_SLEEP);
    } else if (event->type == EVENT_EXEC || event->type == EVENT_CHANGE) {
        add_change(accountant, account, event);
    } else if (event->type == EVENT_EXIT) {
        if (account->life)
            end_life(accountant, account, event->ts);
        *account = (struct account){0};
    }
}

void accountant_add(struct accountant *accountant, const struct event *event)
{
    if (accountant->idle)
        idle_add(accountant->idle, event);
    if (event->type == EVENT_SWITCH) {
        if (event->thread)
            switch_out(accountant, event);
        if (event->sw.next)
            switch_in(accountant, event);
    } else if (event->type == EVENT_GAP && !threads_in_gap(accountant->threads)) {
        vec_for_each (account, &accountant->accounts)
            suspend(accountant, account, event->ts);
    } else if (event->type != EVENT_WAKE && event->thread) {
        add_thread_event(accountant, event);
    }
}

/* Returns whether its open stretch leaves a piece, which the ledger is then to leave out. */
static bool cut_account(struct accountant *accountant, struct account *account, i64 ts)
{
    const struct thread *thread = account->thread;
    i64 from = max_i64(thread->since, account->clock.ts);
    bool leaves_piece = account->counting && thread->state < STATE_SLEEP && from < ts;
    i64 open_ns[STATE_COUNT] = {0};

    if (leaves_piece) {
        split_stretch(accountant, account, from);
        *vec_add(&account->pieces) = (struct piece){from, ts, thread->state};
    }
    if (account->counting && !leaves_piece)
        estimate_stretch(account, ts, open_ns);
    else
        leave_out(accountant, account, ts);
    life_identify(account->life, &thread->who, account->began_ts);
    life_set_open(account->life, open_ns, max_i64(thread->cpu, 0));
    account->totals = NULL;
    return leaves_piece;
}

static void place_pieces(struct accountant *accountant, struct draft *draft)
{
    bool per_cpu = accountant->want & WANT_PER_CPU;

    vec_for_each (account, &accountant->accounts) {
        const piece_list *pieces = &account->pieces;
        struct piece *piece = pieces->count ? &pieces->items[pieces->count - 1] : NULL;

        if (!piece || piece->draft)
            continue;
        piece->draft = draft;
        piece->totals = draft_add_open(draft, &account->thread->who,
                                       per_cpu ? max_i64(account->thread->cpu, 0) : -1);
    }
}

void accountant_cut(struct accountant *accountant, i64 ts)
{
    struct report *report = &accountant->report;
    size_t pieces = 0;

    vec_for_each (account, &accountant->accounts)
        if (account->life)
            pieces += cut_account(accountant, account, ts);
    ledger_close(accountant->ledger, ts, report);
    report->idle_ns = accountant->idle ? idle_cut(accountant->idle, ts) : NULL;
    accountant->interval_ts = ts;
    accountant->lent = !pieces && !accountant->outbox.first;
    if (accountant->lent) {
        outbox_add_event(&accountant->outbox,
                         &(struct event){EVENT_REPORT, -1, ts, .report = report});
        return;
    }
    place_pieces(accountant, outbox_add_report(&accountant->outbox, ts, report, pieces));
    ledger_release(accountant->ledger);
}

bool accountant_defer(struct accountant *accountant, const struct event *event)
{
    if (!accountant->outbox.first)
        return false;
    outbox_add_event(&accountant->outbox, event)->event.thread = NULL;
    return true;
}

const struct event *accountant_take(struct accountant *accountant, i64 ts, bool now)
{
    const struct draft *first = accountant->outbox.first;

    if (!first) {
        if (accountant->lent)
            ledger_release(accountant->ledger);
        accountant->lent = false;
        return NULL;
    }
    if (first->open) {
        if (!now && ts - first->event.ts < PATIENCE_NS && accountant->outbox.size < OUTBOX_LIMIT)
            return NULL;
        vec_for_each (account, &accountant->accounts)
            if (account->pieces.count && account->pieces.items->draft == first)
                estimate_pieces(account);
    }
    return outbox_take(&accountant->outbox);
}
