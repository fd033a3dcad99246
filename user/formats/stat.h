/* The formats of `stat`. */
#pragma once

#include "formats/stat_fields.h"

/* A report, grouped and sorted, on its way out. */
struct stat_page {
    const struct run *run;
    const struct stat_fields *fields;
    const struct report *report; /* NULL for other events than EVENT_REPORT */
    const struct row *rows;
    size_t count;
    size_t shown; /* the first rows, which are to be written */
    bool limited; /* the user chose `shown` */
    bool histograms;
    i64 interval_ns; /* 0 when no report will follow */
};

/* Each is given every event. */
typedef void stat_format(struct out *out, const struct stat_page *page, const struct event *event);
stat_format stat_text, stat_json, stat_csv;

/* "wait", "run" and "off_cpu", by enum histogram_kind. */
extern const char *const histogram_names[];
