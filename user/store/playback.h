/* The part of a recording that was asked for, as a live run of that time would have given it. */
#pragma once

#include "records/source.h"

struct playback;

/* With `recorded_clock`, the recorder's clock takes the place of config->clock. Returns 0, FAILED
 * or BAD_USAGE. */
int playback_open(struct playback **result, const struct source_config *config,
                  bool recorded_clock);
void playback_close(struct playback *playback);

struct run *playback_run(struct playback *playback);
const struct threads *playback_threads(const struct playback *playback);

/* Where the recorder's --duration was to end it, or 0. */
i64 playback_planned_ts(const struct playback *playback);

/* As source->read, with the events of all threads, of which those chosen are `selected`. */
int playback_next(struct playback *playback, const struct event **result, int timeout_ms);
