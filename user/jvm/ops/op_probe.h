/* Live operations: the safepoints and collections of the selected JVMs, and spans. */
#pragma once

#include "jvm/ops/span.h"
#include "records/source.h"

/*
 * Adds the probe to `config`. Both that and `spans` must outlive the source. With `required`,
 * operations are what the user came for, so that being unable to get them is a failure.
 */
void op_probe_add(struct source_config *config, const span_list *spans, bool required);
