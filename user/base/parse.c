#include "base/parse.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"

#define BLANKS " \t\r\n\v\f"

/* Over a century, and small enough to add to any time of day without overflow. */
#define LONGEST_NS 4e18L

static const struct {
    const char *name;
    i64 ns;
} units[] = {
    {"", SECOND},         {"ns", 1},
    {"us", MICROSECOND},  {"µs", MICROSECOND},
    {"μs", MICROSECOND},  {"ms", MILLISECOND},
    {"s", SECOND},        {"sec", SECOND},
    {"m", 60 * SECOND},   {"min", 60 * SECOND},
    {"h", 3600 * SECOND}, {"d", 86400 * SECOND},
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

bool parse_duration(const char *text, i64 *ns)
{
    char *end;

    text = skip_blanks(text);

    /* A long double holds every nanosecond of a timestamp, which a double does not. */
    long double number = strtold(text, &end);

    if (end == text || (size_t)(end - text) > strspn(text, "+-.0123456789eE"))
        return false;

    const char *unit = skip_blanks(end);
    size_t length = strcspn(unit, BLANKS);

    for (size_t i = 0; i < COUNT_OF(units) && !*skip_blanks(unit + length); i++) {
        if (strlen(units[i].name) != length || strncasecmp(unit, units[i].name, length) != 0)
            continue;
        number *= units[i].ns;
        if (fabsl(number) > LONGEST_NS)
            return false;
        *ns = llroundl(number);
        return *ns || number == 0;
    }
    return false;
}

bool parse_integer(const char *text, i64 low, i64 high, i64 *value)
{
    char *end;

    errno = 0;

    i64 number = strtoll(text, &end, 10);

    if (errno || end == text || *skip_blanks(end) || number < low || number > high)
        return false;
    *value = number;
    return true;
}

int parse_list(const char *text, int (*each)(void *context, const char *item), void *context)
{
    char *copy = xstrdup(text);
    char *rest = copy;
    int count = 0;

    for (char *item; count >= 0 && (item = strsep(&rest, "," BLANKS));) {
        if (!*item)
            continue;

        int err = each(context, item);

        count = err < 0 ? err : count + 1;
    }
    free(copy);
    return count;
}
