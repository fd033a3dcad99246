/*
 * The merge: counts that arrive in pieces, from many CPUs, become a report in which each thread's
 * six totals add up exactly to the time that it was there.
 *
 * Only closed stretches are counted. What a thread has spent in its open stretch is advanced to it
 * at each report, and taken back from the stretch when that closes.
 */
#pragma once

#include "records/report.h"

struct ledger;

/* One thread, from entering the selection to leaving it, its cgroup, or the known timeline. */
struct life;

struct ledger *ledger_new(i64 start_ts, bool per_cpu);
void ledger_free(struct ledger *ledger);

/* Finds or makes a life. Its address is fixed until the report that it ends in is released. */
struct life *ledger_life(struct ledger *ledger, u64 key);

/* Says who it is, and when it began. The latest name counts. A life with none is not reported. */
void life_identify(struct life *life, const struct identity *who, i64 began_ts);

/* The totals to add the closed stretches of this interval to. */
struct totals *ledger_totals(struct ledger *ledger, struct life *life, int cpu);

/* Says what its open stretch has spent, from its beginning to the coming report. */
void life_set_open(struct life *life, const i64 ns[STATE_COUNT], int cpu);

/* Ends it. Its last stretch, if no switch closed that, goes to life_set_open(). */
void life_end(struct life *life, i64 ts);

/* The lives that are not ended and have had no life_set_open() in this interval. */
size_t ledger_unseen(const struct ledger *ledger);

/*
 * Ends the interval at `ts` and fills in the report's duration and usages, which are valid until
 * ledger_release(). Returns the number of lives that vanished with no name or no end.
 */
i64 ledger_close(struct ledger *ledger, i64 ts, struct report *report);

/* Starts the next interval. Nothing may be added between ledger_close() and this. */
void ledger_release(struct ledger *ledger);
