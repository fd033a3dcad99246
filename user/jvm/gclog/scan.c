#include "jvm/gclog/scan.h"

#include <time.h>

static bool at_digit(struct scan scan)
{
    return scan.at < scan.end && (u8)(*scan.at - '0') < 10;
}

bool scan_integer(struct scan *scan, i64 *value)
{
    struct scan rest = *scan;
    u64 sum = 0;

    for (; at_digit(rest); rest.at++)
        sum = sum * 10 + (*rest.at - '0');
    if (rest.at == scan->at || rest.at - scan->at > 19 || sum > SCAN_MAX_TIME)
        return false;
    *value = (i64)sum;
    *scan = rest;
    return true;
}

static i64 fraction(struct scan *scan, i64 unit)
{
    struct scan rest = *scan;
    i64 sum = 0;

    if ((!scan_word(&rest, ".") && !scan_word(&rest, ",")) || !at_digit(rest))
        return 0;
    for (; at_digit(rest); rest.at++) {
        unit /= 10;
        sum += unit * (*rest.at - '0');
    }
    *scan = rest;
    return sum;
}

bool scan_decimal(struct scan *scan, i64 unit, i64 *value)
{
    struct scan rest = *scan;
    i64 whole;

    if (!scan_integer(&rest, &whole) || __builtin_mul_overflow(whole, unit, &whole) ||
        whole >= SCAN_MAX_AMOUNT)
        return false;
    *value = whole + fraction(&rest, unit);
    *scan = rest;
    return true;
}

static bool digits(struct scan *scan, int count, int low, int high, int *value)
{
    int sum = 0;

    for (; count; count--, scan->at++) {
        if (!at_digit(*scan))
            return false;
        sum = sum * 10 + (*scan->at - '0');
    }
    *value = sum;
    return sum >= low && sum <= high;
}

/* Lines come by the thousand for each day, and timegm() would cost as much as all the rest. */
static i64 midnight(int year, int month, int day)
{
    static _Thread_local int cached_day;
    static _Thread_local i64 cached_ns;
    int key = (year * 16 + month) * 32 + day;

    if (key != cached_day) {
        struct tm tm = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};

        cached_ns = timegm(&tm) * SECOND;
        cached_day = key;
    }
    return cached_ns;
}

bool scan_date(struct scan *scan, i64 *ns)
{
    struct scan rest = *scan;
    struct tm tm;

    if (!digits(&rest, 4, 1970, 2110, &tm.tm_year) || !scan_word(&rest, "-") ||
        !digits(&rest, 2, 1, 12, &tm.tm_mon) || !scan_word(&rest, "-") ||
        !digits(&rest, 2, 1, 31, &tm.tm_mday) || !scan_word(&rest, "T") ||
        !digits(&rest, 2, 0, 23, &tm.tm_hour) || !scan_word(&rest, ":") ||
        !digits(&rest, 2, 0, 59, &tm.tm_min) || !scan_word(&rest, ":") ||
        !digits(&rest, 2, 0, 60, &tm.tm_sec))
        return false;
    *ns = midnight(tm.tm_year, tm.tm_mon, tm.tm_mday) +
          ((tm.tm_hour * 60 + tm.tm_min) * 60 + tm.tm_sec) * SECOND + fraction(&rest, SECOND);
    *scan = rest;
    return true;
}

bool scan_offset(struct scan *scan, i64 *ns)
{
    struct scan rest = *scan;
    int hours = 0;
    int minutes = 0;
    bool west = scan_word(&rest, "-");

    if (west || !scan_word(&rest, "Z")) {
        if ((!west && !scan_word(&rest, "+")) || !digits(&rest, 2, 0, 23, &hours))
            return false;
        if ((scan_word(&rest, ":") || at_digit(rest)) && !digits(&rest, 2, 0, 59, &minutes))
            return false;
    }
    *ns = (hours * 60 + minutes) * 60 * (west ? -SECOND : SECOND);
    *scan = rest;
    return true;
}
