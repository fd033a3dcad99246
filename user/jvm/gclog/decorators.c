#include "jvm/gclog/decorators.h"

/* No JVM has been up for this long, and no clock that is set reads less. */
#define YEAR_2001_MS 1000000000000LL

static bool next_field(struct scan *line, struct scan *field)
{
    if (!scan_starts(*line, "["))
        return false;
    field->at = line->at + 1;
    field->end = memchr(line->at, ']', scan_size(*line));
    if (field->end)
        line->at = field->end + 1;
    return field->end;
}

static struct scan skip_prefix(struct scan line)
{
    if (scan_starts(line, "[") || scan_starts(line, "GC(") || scan_starts(line, "Safepoint "))
        return line;
    for (struct scan rest = line; scan_past(&rest, "[");) {
        /* "java[123]: " is the journal's. */
        if (rest.at - line.at < 2 || (u8)rest.at[-2] <= ' ')
            return (struct scan){rest.at - 1, line.end};
    }
    return line;
}

struct scan decorators_skip(struct scan line)
{
    struct scan field;

    line = skip_prefix(line);
    while (next_field(&line, &field))
        ;
    (void)scan_word(&line, " ");
    return line;
}

static bool is_all(struct scan field, const char *word)
{
    return scan_word(&field, word) && !scan_size(field);
}

/* HotSpot fixes the order, in which each uptime follows the clock with the same unit. */
static void parse_number(struct decorators *found, struct scan field)
{
    struct scan seconds = field;
    i64 offset_ns;
    i64 value;

    if (!scan_integer(&field, &value))
        return;
    if (!scan_size(field)) {
        found->ids[found->ids[0] != UNMEASURED] = value;
    } else if (*field.at == '-') {
        if (scan_date(&seconds, &value) && scan_offset(&seconds, &offset_ns))
            found->stamp.wall_ns = value - offset_ns;
    } else if (is_all(field, "ns")) {
        found->stamp.uptime_ns = min_i64(value, SCAN_MAX_AMOUNT);
    } else if (is_all(field, "ms")) {
        if (value < SCAN_MAX_AMOUNT / MILLISECOND)
            found->stamp.uptime_ns = value * MILLISECOND;
        else if (value >= YEAR_2001_MS && value < SCAN_MAX_TIME / MILLISECOND)
            found->stamp.wall_ns = value * MILLISECOND;
    } else if (scan_decimal(&seconds, SECOND, &value) && is_all(seconds, "s")) {
        found->stamp.uptime_ns = value;
    }
}

struct decorators decorators_parse(struct scan line)
{
    struct decorators found = {NO_STAMP, {UNMEASURED, UNMEASURED}};
    struct scan field;

    line = skip_prefix(line);
    while (next_field(&line, &field)) {
        scan_trim(&field);
        if (scan_size(field) && *field.at <= '9')
            parse_number(&found, field);
        else if (is_all(field, "debug") || is_all(field, "trace"))
            found.detail = true;
        else if (is_all(field, "gc") || scan_starts(field, "gc,") || is_all(field, "safepoint"))
            found.hotspot = true;
    }
    return found;
}
