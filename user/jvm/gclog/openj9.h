/* OpenJ9's verbose GC log, which is XML: whole, unfinished, or damaged in places. */
#pragma once

#include "jvm/gclog/entry.h"
#include "jvm/gclog/zone.h"

struct openj9;

/* Operations are added to `entries`. */
struct openj9 *openj9_new(const struct zone *zone, entry_list *entries);
void openj9_free(struct openj9 *log);

/* Whether a line shows that the file is such a log. */
bool openj9_recognises(struct scan line);

/* Takes the next line, or the next piece of a long one. */
void openj9_line(struct openj9 *log, struct scan line);

/* The operations that it saw and could not read. */
i64 openj9_damaged(const struct openj9 *log);
