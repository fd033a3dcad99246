/* Reports from a timeline, each given when the switches that complete it have come. */
#pragma once

#include "records/source.h"

struct accountant;

/* `run` and `threads` are those of the timeline, which has given EVENT_START. */
struct accountant *accountant_new(const struct run *run, const struct threads *threads,
                                  unsigned want);
void accountant_free(struct accountant *accountant);

/* Takes each event of the timeline before threads_apply() does. */
void accountant_add(struct accountant *accountant, const struct event *event);

/* Ends the interval. Until accountant_take() has given NULL, nothing else may be called. */
void accountant_cut(struct accountant *accountant, i64 ts);

/* Puts an EVENT_LOST or _TRIGGER behind the reports that are waiting. Returns false if none is. */
bool accountant_defer(struct accountant *accountant, const struct event *event);

/*
 * The next report that is complete, or an event behind one; or NULL. `ts` is how far the timeline
 * is. With `now`, open stretches are estimated rather than waited for.
 */
const struct event *accountant_take(struct accountant *accountant, i64 ts, bool now);
