/* A recording as a source of events. */
#pragma once

#include "records/source.h"

/*
 * For source_config.open; `config` must outlive the source. What is wanted and was not recorded is
 * missing from run->has.
 */
int replay_open(const struct source_config *config, struct source **source);

/* The same, on the clock that the recorder was given. */
int replay_open_on_recorded_clock(const struct source_config *config, struct source **source);
