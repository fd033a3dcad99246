#include "store/accountant.h"

#include "records/ledger.h"
#include "records/thread_clock.h"

struct account {
    const struct thread *thread;
    struct life *life; /* NULL until it is first counted */
    bool counting;     /* it is selected, and its state is known */
    struct thread_clock clock;
    struct totals *totals; /* as last looked up in this interval, or NULL */
    i32 totals_cpu;
    /* Moved later by the time that is not counted, so that the ledger leaves that out. */
    i64 began_ts;
};

struct cpu {
    i64 since;
    bool busy;
    bool seen;
};

struct accountant {
    const struct run *run;
    const struct threads *threads;
    unsigned want;
    struct ledger *ledger;
    VEC(struct account) accounts; /* by index */
    u64 lives;
    i64 interval_ts;
    struct cpu *cpus;
    i64 *idle_ns;
    struct report report;
};

struct accountant *accountant_new(const struct run *run, const struct threads *threads,
                                  unsigned want)
{
    struct accountant *accountant = xcalloc(1, sizeof(*accountant));

    accountant->run = run;
    accountant->threads = threads;
    accountant->want = want;
    accountant->ledger = ledger_new(run->start_ts, want & WANT_PER_CPU);
    accountant->interval_ts = run->start_ts;
    accountant->cpus = xcalloc(run->cpu_limit, sizeof(*accountant->cpus));
    accountant->idle_ns = xcalloc(run->cpu_limit, sizeof(*accountant->idle_ns));
    for (int cpu = 0; cpu < run->cpu_limit; cpu++)
        accountant->cpus[cpu].since = run->start_ts;
    return accountant;
}

void accountant_free(struct accountant *accountant)
{
    if (!accountant)
        return;
    ledger_free(accountant->ledger);
    vec_free(&accountant->accounts);
    free(accountant->cpus);
    free(accountant->idle_ns);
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

/* Closes the open stretch by estimate. The next growth pays for that first. */
static void split_stretch(struct accountant *accountant, struct account *account, i64 ts)
{
    struct growth growth =
        estimate_stretch(account, ts, totals_on(accountant, account, account->thread->cpu)->ns);

    account->clock.ts = ts;
    account->clock.owed.run_ns = thread_clock_due(account->clock.owed.run_ns, -growth.run_ns);
    account->clock.owed.queued_ns =
        thread_clock_due(account->clock.owed.queued_ns, -growth.queued_ns);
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
}

static void suspend(struct accountant *accountant, struct account *account, i64 ts)
{
    if (account->counting)
        split_stretch(accountant, account, ts);
    account->counting = false;
}

static void end_life(struct accountant *accountant, struct account *account, i64 ts)
{
    static const i64 none[STATE_COUNT];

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

    i64 slice_ns = event->ts - account->clock.ts;
    struct totals *totals = totals_on(accountant, account, event->cpu);
    struct stretch stretch = thread_clock_close(&account->clock, event->ts, growth_of_prev(sw));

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

    i64 off_ns = event->ts - account->clock.ts;
    struct totals *totals = totals_on(accountant, account, event->cpu);
    struct stretch stretch = thread_clock_close(&account->clock, event->ts, growth_of_next(sw));
    i64 wait_ns = stretch_wait(&stretch, account->clock.state, sw->next_throttled_ns);

    account_add(totals->ns, &stretch, account->clock.state, sw->next_throttled_ns);
    count_duration(totals, HISTOGRAM_WAIT, wait_ns);
    totals->wait_max_ns = max_i64(totals->wait_max_ns, wait_ns);
    if (accountant->want & WANT_HISTOGRAMS)
        count_duration(totals, HISTOGRAM_OFF, off_ns);
    account->clock.state = STATE_RUN;
}

/* Counts the idle time of all CPUs up to `ts`, unless a gap hides it. */
static void settle_idle(struct accountant *accountant, i64 ts)
{
    bool hidden = threads_in_gap(accountant->threads);

    for (int cpu = 0; cpu < accountant->run->cpu_limit; cpu++) {
        struct cpu *state = &accountant->cpus[cpu];

        if (hidden)
            state->busy = false;
        else if (!state->busy)
            accountant->idle_ns[cpu] += ts - state->since;
        state->since = ts;
    }
}

static void follow_cpu(struct accountant *accountant, const struct event *event)
{
    struct cpu *cpu = &accountant->cpus[event->cpu];

    if (!event->thread && !threads_in_gap(accountant->threads))
        accountant->idle_ns[event->cpu] += event->ts - cpu->since;
    *cpu = (struct cpu){event->ts, event->sw.next, true};
}

static void add_present(struct accountant *accountant, struct account *account,
                        const struct event *event)
{
    enum state state = event->present.state;

    if (state == STATE_RUN && event->cpu >= 0)
        accountant->cpus[event->cpu].busy = accountant->cpus[event->cpu].seen = true;
    if (!account->counting) {
        resume(accountant, account, event->thread, event->ts, state);
        return;
    }

    struct stretch stretch = thread_clock_close(&account->clock, event->ts, event->present.growth);

    account_add(totals_on(accountant, account, account->thread->cpu)->ns, &stretch,
                account->clock.state, event->present.growth.throttled_ns);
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
    if (event->type == EVENT_SWITCH) {
        if (event->thread)
            switch_out(accountant, event);
        if (event->sw.next)
            switch_in(accountant, event);
        if (accountant->want & WANT_IDLE)
            follow_cpu(accountant, event);
    } else if (event->type == EVENT_GAP && !threads_in_gap(accountant->threads)) {
        vec_for_each (account, &accountant->accounts)
            suspend(accountant, account, event->ts);
        settle_idle(accountant, event->ts);
    } else if (event->type == EVENT_LOST && threads_in_gap(accountant->threads)) {
        settle_idle(accountant, event->ts);
    } else if (event->type != EVENT_WAKE && event->thread) {
        add_thread_event(accountant, event);
    }
}

static void report_account(struct accountant *accountant, struct account *account, i64 ts)
{
    i64 open_ns[STATE_COUNT] = {0};

    if (account->counting)
        estimate_stretch(account, ts, open_ns);
    else
        leave_out(accountant, account, ts);
    life_identify(account->life, &account->thread->who, account->began_ts);
    life_set_open(account->life, open_ns, max_i64(account->thread->cpu, 0));
    account->totals = NULL;
}

/* A recording has the number of online CPUs, but shows which they are only by their events. */
static void hide_offline_cpus(struct accountant *accountant)
{
    const struct run *run = accountant->run;
    bool has_holes = false;

    for (int cpu = run->cpu_limit - 1; cpu >= 0; cpu--) {
        has_holes |= cpu >= run->cpus && accountant->cpus[cpu].seen;
        if (!accountant->cpus[cpu].seen && (cpu >= run->cpus || has_holes))
            accountant->idle_ns[cpu] = UNMEASURED;
    }
}

const struct report *accountant_report(struct accountant *accountant, i64 ts)
{
    vec_for_each (account, &accountant->accounts)
        if (account->life)
            report_account(accountant, account, ts);
    ledger_close(accountant->ledger, ts, &accountant->report);
    settle_idle(accountant, ts);
    hide_offline_cpus(accountant);
    accountant->report.idle_ns = accountant->want & WANT_IDLE ? accountant->idle_ns : NULL;
    accountant->report.cpu_limit = accountant->run->cpu_limit;
    accountant->interval_ts = ts;
    return &accountant->report;
}

void accountant_release(struct accountant *accountant)
{
    ledger_release(accountant->ledger);
    for (int cpu = 0; cpu < accountant->run->cpu_limit; cpu++)
        accountant->idle_ns[cpu] = 0;
}
