/* The flags that say how stacks are sampled. */
#pragma once

#include "stacks/sampler.h"

/*
 * Holds -F and -e. A command that always samples sets on_cpu or off_cpu here before it opens the
 * source; --stacks sets them for the others.
 */
extern struct sampler_options stack_options;
