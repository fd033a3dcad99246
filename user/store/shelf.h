/* The numbered files of a flight recorder. */
#pragma once

#include "base/out.h"

struct shelf;

/* "a/b.tmk" gives a/b.1.tmk and so on. Returns 0, or FAILED if the folder takes no file. */
int shelf_open(struct shelf **result, const char *path, i64 limit);
void shelf_free(struct shelf *shelf);

/* Begins a file under a hidden name, so that whoever watches the folder never sees half of one. */
int shelf_begin(struct shelf *shelf, struct out **out);

/*
 * Closes the file and gives it the next number that is free, then removes the shelf's oldest if
 * there are too many. Files of other runs are never touched. Returns its name, or NULL on failure.
 */
const char *shelf_finish(struct shelf *shelf, struct out *out);
