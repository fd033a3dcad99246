/* A text table: aligned, with units, and fitted to the terminal. */
#pragma once

#include "formats/fields.h"

/* For use where out_has_colour(). */
#define STYLE_BOLD "\033[1m"
#define STYLE_FAINT "\033[2m"
#define STYLE_PLAIN "\033[0m"

struct table;

/* `fields` must outlive the table. Those with no title are not shown. */
struct table *table_new(const struct field *fields, size_t count);
void table_free(struct table *table);

/* Copies a row of values, one for each field. */
void table_add(struct table *table, const union value *values);

/*
 * Writes the titles and the rows, and empties the table. On a terminal too narrow for it, long
 * text is cut, and then number columns are dropped from the right.
 */
void table_write(struct table *table, struct out *out);
