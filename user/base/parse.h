/* Values as users type them. These print nothing: the caller knows what the value was for. */
#pragma once

#include "types.h"

/* "500ms", "2 s", "1.5m", "-3us"; also ns, µs, min, h and d. A bare number is seconds. */
bool parse_duration(const char *text, i64 *ns);

/* A decimal number from `low` to `high`, with blanks around it or not. */
bool parse_integer(const char *text, i64 low, i64 high, i64 *value);

/*
 * Calls `each` for the items of a list divided by commas or white space, until it returns less
 * than 0. Returns that, or the number of items.
 */
int parse_list(const char *text, int (*each)(void *context, const char *item), void *context);
