/* Keeps `selected` true to the filters as a recording's threads come, change and go. */
#pragma once

#include "records/selection.h"
#include "store/reader.h"

struct selector;

/*
 * The events that a live run gives when a thread's selection changes go to `backlog`. Gives NULL
 * when there is no filter, and the recorder's choice stands. Returns 0 or BAD_USAGE.
 */
int selector_new(struct selector **result, const struct selection *selection, struct reader *reader,
                 struct backlog *backlog);
void selector_free(struct selector *selector);

/* Judges the threads that exist where the reading begins. */
void selector_begin(struct selector *selector);

/* Takes each later event before it is given. Returns false for another process's operation. */
bool selector_follow(struct selector *selector, struct played *played);

/* As chooser_conclude(). */
int selector_conclude(const struct selector *selector);
