#include "store/accountant.h"

#include "store/accounts.h"
#include "store/idle.h"

/* A report gives up waiting for switches after this long, or with this many usages behind it. */
#define PATIENCE_NS (5 * SECOND)
#define OUTBOX_LIMIT 100000

struct accountant {
    struct ledger *ledger;
    struct accounts *accounts;
    struct idle *idle; /* NULL without WANT_IDLE */
    struct outbox outbox;
    struct report report;
    bool lent; /* the report, as the ledger made it */
};

struct accountant *accountant_new(const struct run *run, const struct threads *threads,
                                  unsigned want)
{
    struct accountant *accountant = xcalloc(1, sizeof(*accountant));

    accountant->ledger = ledger_new(run->start_ts, want & WANT_PER_CPU);
    accountant->accounts = accounts_new(threads, accountant->ledger, want, run->start_ts);
    accountant->report.cpu_limit = run->cpu_limit;
    accountant->idle = want & WANT_IDLE ? idle_new(run, threads) : NULL;
    return accountant;
}

void accountant_free(struct accountant *accountant)
{
    if (!accountant)
        return;
    ledger_free(accountant->ledger);
    accounts_free(accountant->accounts);
    outbox_free(&accountant->outbox);
    idle_free(accountant->idle);
    free(accountant);
}

void accountant_add(struct accountant *accountant, const struct event *event)
{
    if (event->type == EVENT_WAKE)
        return;
    if (accountant->idle)
        idle_add(accountant->idle, event);
    accounts_add(accountant->accounts, event);
}

void accountant_cut(struct accountant *accountant, i64 ts)
{
    struct report *report = &accountant->report;
    size_t pieces = accounts_cut(accountant->accounts, ts);

    ledger_close(accountant->ledger, ts, report);
    report->idle_ns = accountant->idle ? idle_cut(accountant->idle, ts) : NULL;
    accountant->lent = !pieces && !accountant->outbox.first;
    if (accountant->lent) {
        outbox_add_event(&accountant->outbox,
                         &(struct event){EVENT_REPORT, -1, ts, .report = report});
        return;
    }
    accounts_place_pieces(accountant->accounts,
                          outbox_add_report(&accountant->outbox, ts, report, pieces));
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
        accounts_estimate_pieces(accountant->accounts, first);
    }
    return outbox_take(&accountant->outbox);
}
