/* Reading numbers, times and fixed words from a line that has no terminator. */
#pragma once

#include <string.h>

#include "types.h"

/* No number in a log reaches these, and sums of a few that do not cannot overflow. */
#define SCAN_MAX_AMOUNT (1LL << 59)
#define SCAN_MAX_TIME (1LL << 62)

/* What is left of a line. The functions that take from its front leave it alone when they fail. */
struct scan {
    const char *at;
    const char *end;
};

INLINE struct scan scan_of(const char *text)
{
    return (struct scan){text, text + strlen(text)};
}

INLINE size_t scan_size(struct scan scan)
{
    return scan.end - scan.at;
}

INLINE bool scan_starts(struct scan scan, const char *word)
{
    return scan_size(scan) >= strlen(word) && !memcmp(scan.at, word, strlen(word));
}

INLINE bool scan_word(struct scan *scan, const char *word)
{
    if (!scan_starts(*scan, word))
        return false;
    scan->at += strlen(word);
    return true;
}

/* Takes `word` off the end. */
INLINE bool scan_last_word(struct scan *scan, const char *word)
{
    if (scan_size(*scan) < strlen(word) || memcmp(scan->end - strlen(word), word, strlen(word)))
        return false;
    scan->end -= strlen(word);
    return true;
}

/* Takes all up to the end of the first `word`. */
INLINE bool scan_past(struct scan *scan, const char *word)
{
    const char *found = memmem(scan->at, scan_size(*scan), word, strlen(word));

    if (found)
        scan->at = found + strlen(word);
    return found;
}

INLINE bool scan_has(struct scan scan, const char *word)
{
    return scan_past(&scan, word);
}

/* Takes white space off the end. */
INLINE void scan_trim(struct scan *scan)
{
    while (scan->end > scan->at && (u8)scan->end[-1] <= ' ')
        scan->end--;
}

/* Digits, up to SCAN_MAX_TIME. */
bool scan_integer(struct scan *scan, i64 *value);

/*
 * A decimal number of `unit`s, a power of ten, up to SCAN_MAX_AMOUNT. A JVM writes a point or a
 * comma, as its locale says.
 */
bool scan_decimal(struct scan *scan, i64 unit, i64 *value);

/* "2024-05-01T10:20:30.456" as nanoseconds since 1970, as if it were UTC. */
bool scan_date(struct scan *scan, i64 *ns);

/* "Z", "+02", "+0200" or "-02:30". */
bool scan_offset(struct scan *scan, i64 *ns);
