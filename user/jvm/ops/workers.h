/* A stage that fills in what the scheduler gave to the threads that did each operation. */
#pragma once

#include "records/source.h"

/*
 * The stage, which owns `inner`. With `spans` it follows every selected thread, not only a JVM's.
 */
struct source *workers_over(struct source *inner, bool spans);
