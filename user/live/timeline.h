/*
 * The live timeline: the kernel's batches and the probes' events, as one stream in order of time.
 */
#pragma once

#include "live/feed.h"

struct timeline;

/* Becomes the feed's consumer. */
struct timeline *timeline_new(struct feed *feed);
void timeline_free(struct timeline *timeline);

/* Gives back the room that a backlog took. Call it only when timeline_next() has given NULL. */
void timeline_shed(struct timeline *timeline);

/* Makes every thread present at a moment, `*ts`. The first such moment is the start. */
int timeline_snapshot(struct timeline *timeline, i64 *ts);

/* Whether something has been lost since the last snapshot, which another would mend. */
bool timeline_is_stale(const struct timeline *timeline);

/* See live_inject(). */
void timeline_inject(struct timeline *timeline, const struct event *event, u64 thread_id,
                     void *owned);

/* The next event up to `limit`, before which all must have arrived; or NULL. */
const struct event *timeline_next(struct timeline *timeline, i64 limit);

const struct threads *timeline_threads(const struct timeline *timeline);
