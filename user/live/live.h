/* The running kernel as a source. */
#pragma once

#include "records/source.h"

int live_open(const struct source_config *config, struct source **source);
