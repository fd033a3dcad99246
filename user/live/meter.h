/* Live totals: every CPU's slots and every thread's open stretch, merged through the ledger. */
#pragma once

#include "live/feed.h"
#include "records/report.h"

struct meter;

/* Becomes the feed's consumer. */
struct meter *meter_new(struct feed *feed, unsigned want);
void meter_free(struct meter *meter);

/* Ends the interval now, at `*ts`. The report is valid until meter_release(). */
int meter_report(struct meter *meter, struct report *report, i64 *ts);

/* Does nothing if no report is held. */
void meter_release(struct meter *meter);

/* The threads whose end was never heard of. */
i64 meter_vanished(const struct meter *meter);
