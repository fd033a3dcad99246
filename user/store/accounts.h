/*
 * Each selected thread's time, from a timeline into a ledger, by the state machine of a live run.
 */
#pragma once

#include "records/ledger.h"
#include "records/source.h"
#include "store/outbox.h"

struct accounts;

struct accounts *accounts_new(const struct threads *threads, struct ledger *ledger, unsigned want,
                              i64 start_ts);
void accounts_free(struct accounts *accounts);

/* Takes each event before threads_apply() does. */
void accounts_add(struct accounts *accounts, const struct event *event);

/* Readies the ledger for ledger_close(). Returns how many open stretches leave a piece. */
size_t accounts_cut(struct accounts *accounts, i64 ts);

/* Gives those pieces their places in the interval's report. */
void accounts_place_pieces(struct accounts *accounts, struct draft *draft);

/* Fills in the pieces of the oldest report, without waiting for their switches. */
void accounts_estimate_pieces(struct accounts *accounts, const struct draft *draft);
