/* The metrics in Prometheus's text format, version 0.0.4. */
#pragma once

#include "base/out.h"
#include "views/serve/series.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

void exposition_write(struct out *out, const struct series_set *set, const struct run *run);
