/* Totals from a timeline, by the state machine and the ledger that a live run uses. */
#pragma once

#include "records/source.h"

struct accountant;

/* `run` and `threads` are those of the timeline, which has given EVENT_START. */
struct accountant *accountant_new(const struct run *run, const struct threads *threads,
                                  unsigned want);
void accountant_free(struct accountant *accountant);

/* Takes each event of the timeline before threads_apply() does. */
void accountant_add(struct accountant *accountant, const struct event *event);

/* Ends the interval. The report is valid until accountant_release(), which begins the next. */
const struct report *accountant_report(struct accountant *accountant, i64 ts);
void accountant_release(struct accountant *accountant);
