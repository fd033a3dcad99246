/* The interactive table, over any source of totals. */
#pragma once

#include "records/source.h"
#include "views/rows.h"

/* Every view can be chosen at any time. */
#define TOP_WANTS (WANT_TOTALS | WANT_PER_CPU | WANT_IDLE | WANT_CGROUPS)

struct top_options {
    enum key view;
    i64 interval_ns;
    bool only_awake;
    bool repaint; /* another program writes to the terminal */
};

/* Runs until the user quits or a live source ends. Returns the exit status, or FAILED. */
int top_run(struct source *source, const struct top_options *options);
