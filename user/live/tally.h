/* Live totals: every CPU's slots and every thread's open stretch, merged through the ledger. */
#pragma once

#include "live/feed.h"
#include "records/report.h"

struct tally;

/* Becomes the feed's consumer. */
struct tally *tally_new(struct feed *feed, unsigned want);
void tally_free(struct tally *tally);

/* Ends the interval now, at `*ts`. The report is valid until tally_release(). */
int tally_report(struct tally *tally, struct report *report, i64 *ts);

/* Does nothing if no report is held. */
void tally_release(struct tally *tally);

/* The threads whose end was never heard of. */
i64 tally_vanished(const struct tally *tally);
