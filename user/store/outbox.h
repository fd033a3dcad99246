/*
 * Reports that wait for the switches which close their open stretches, and the events behind them.
 */
#pragma once

#include "base/alloc.h"
#include "records/event.h"
#include "records/report.h"

struct draft {
    struct draft *next;
    struct event event;
    size_t open; /* its usages that are not filled in yet */
    struct report report;
    struct copied_usage *copies;
    struct usage *usages;
    i64 *idle_ns;
};

/* All zeros is empty. */
struct outbox {
    struct draft *first;
    struct draft *last;
    struct draft *given;
    size_t size; /* of drafts and their usages */
};

void outbox_free(struct outbox *outbox);

/* The event must point to nothing that changes. */
struct draft *outbox_add_event(struct outbox *outbox, const struct event *event);

/* Adds a copy of a report, with room for `more` usages. */
struct draft *outbox_add_report(struct outbox *outbox, i64 ts, const struct report *report,
                                size_t more);

/* Adds a usage to be filled in. Whoever does that takes 1 from draft->open. */
struct totals *draft_add_open(struct draft *draft, const struct identity *who, i32 cpu);

/* Takes out the first, which is valid until the next call. */
const struct event *outbox_take(struct outbox *outbox);
