/* Decimal digits without printf, which would be most of the cost of writing a timeline. */
#pragma once

#include <string.h>

#include "types.h"

#define INTEGER_LENGTH 20

/*
 * Writes the last `count` digits of `value`, and returns their end. Nothing here adds a zero byte.
 */
INLINE char *digits_exactly(char *to, u64 value, int count)
{
#define DECADE(tens) \
    tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"
    static const char pairs[] = DECADE("0") DECADE("1") DECADE("2") DECADE("3") DECADE("4")
        DECADE("5") DECADE("6") DECADE("7") DECADE("8") DECADE("9");
#undef DECADE
    int left = count;

    for (; left >= 2; left -= 2, value /= 100)
        memcpy(to + left - 2, pairs + value % 100 * 2, 2);
    if (left)
        *to = (char)('0' + value % 10);
    return to + count;
}

INLINE int digits_count(u64 value)
{
    int count = 1;

    for (; value >= 10000; value /= 10000)
        count += 4;
    return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

/* Writes at most INTEGER_LENGTH bytes, and returns their end. */
INLINE char *digits_of_integer(char *to, i64 value)
{
    u64 size = value < 0 ? -(u64)value : (u64)value;

    *to = '-';
    return digits_exactly(to + (value < 0), size, digits_count(size));
}
