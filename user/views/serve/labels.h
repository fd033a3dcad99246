/* Label sets in Prometheus's text format. Each pair is followed by a comma. */
#pragma once

#include "views/rows.h"

/* Stands for every key of the groups that have no series of their own. */
#define LABEL_OTHER "(other)"

/* Terminated text, once anything has been done to it. */
typedef VEC(char) label_text;

void labels_reset(label_text *labels);

/* `value` is untrusted. An empty one is left out, which means the same to Prometheus. */
void labels_add(label_text *labels, const char *name, const char *value);

/* The keys of a row; for NULL, those of the remainder. */
void labels_of_row(label_text *labels, const struct grouping *grouping, const struct row *row);

/* A cgroup with its container and unit. False if its path names neither. */
bool labels_of_owner(label_text *labels, const char *cgroup);
