#include "store/moment.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/log.h"
#include "base/parse.h"
#include "store/format.h"

#define BLANKS " \t\r\n"

/* Of the ways to read a value, the first of those nearest to the recording wins. */
struct contest {
    const struct run *run;
    i64 end_ts;
    struct moment best;
    __int128 distance; /* -1 before the first entry */
};

static void enter(struct contest *contest, enum clock_name clock, __int128 ns, bool only_inside)
{
    const struct run *run = contest->run;
    struct moment zero = {clock};
    __int128 shift = moment_ts(&zero, run->realtime_offset_ns, run->boottime_offset_ns);
    __int128 ts = ns + shift;
    __int128 distance = ts < run->start_ts ? run->start_ts - ts : 0;

    if (ts > contest->end_ts)
        distance = ts - contest->end_ts;
    if ((only_inside && distance) || (contest->distance >= 0 && distance >= contest->distance))
        return;
    if (ts > TIME_LIMIT || ts < -TIME_LIMIT)
        ns = (ts > 0 ? TIME_LIMIT : -TIME_LIMIT) - shift;
    contest->best = (struct moment){clock, (i64)ns};
    contest->distance = distance;
}

static void enter_on_clock(struct contest *contest, __int128 ns, bool only_inside)
{
    const struct run *run = contest->run;

    if (run->clock == CLOCK_NAME_RELATIVE)
        enter(contest, CLOCK_NAME_MONOTONIC, run->origin_ts + ns, only_inside);
    else
        enter(contest, run->clock, ns, only_inside);
}

static void enter_offset(struct contest *contest, i64 ns)
{
    const struct run *run = contest->run;

    if (run->clock == CLOCK_NAME_RELATIVE)
        enter_on_clock(contest, ns, false);
    else
        enter(contest, CLOCK_NAME_MONOTONIC,
              (__int128)(ns < 0 ? contest->end_ts : run->start_ts) + ns, false);
}

/* Text shows times in seconds and JSON in nanoseconds, and logs count from 1970 in any unit. */
static bool enter_number(struct contest *contest, const char *text)
{
    const char *unit = text + strspn(text, "+-.0123456789" BLANKS);
    bool is_signed = *text == '+' || *text == '-';
    i64 ns;
    i64 whole;
    bool is_duration = parse_duration(text, &ns);
    bool is_whole = parse_integer(text, -OFFSET_LIMIT, OFFSET_LIMIT, &whole);

    if (is_duration && !is_signed && (!*unit || !strncmp(unit, "ns", 2)))
        enter_on_clock(contest, ns, false);
    if (is_duration)
        enter_offset(contest, ns);
    if (is_duration && !is_signed) {
        enter_on_clock(contest, ns, true);
        enter(contest, CLOCK_NAME_REALTIME, ns, *unit);
    }
    /* Small whole numbers are seconds, even where nanoseconds would fall inside. */
    if (is_whole && llabs(whole) >= MILLISECOND) {
        enter_on_clock(contest, whole, false);
        for (i64 scale = 1; scale <= MILLISECOND; scale *= 1000)
            enter(contest, CLOCK_NAME_REALTIME, (__int128)whole * scale, false);
    }
    return is_duration || is_whole;
}

/* Takes HH:MM[:SS[.FRACTION]], and returns what follows, or NULL. */
static const char *take_time_of_day(const char *text, struct tm *time, i64 *fraction_ns)
{
    const char *rest = strptime(text, "%H:%M", time);

    *fraction_ns = 0;
    if (!rest || *rest != ':')
        return rest;
    rest = strptime(rest, ":%S", time);
    if (!rest || (*rest != '.' && *rest != ','))
        return rest;
    for (i64 unit = SECOND / 10; isdigit((u8) * ++rest); unit /= 10)
        *fraction_ns += (*rest - '0') * unit;
    return rest;
}

static void enter_date(struct contest *contest, struct tm time, i64 fraction_ns,
                       const struct tm *zone)
{
    time.tm_isdst = -1;

    __int128 seconds = zone ? timegm(&time) - zone->tm_gmtoff : mktime(&time);

    enter(contest, CLOCK_NAME_REALTIME, seconds * SECOND + fraction_ns, false);
}

static bool enter_wall_clock(struct contest *contest, const char *text)
{
    time_t start = (contest->run->start_ts + contest->run->realtime_offset_ns) / SECOND;
    struct tm time = {0};
    struct tm zone = {0};
    struct tm day;
    i64 fraction_ns;
    const char *after_date = strptime(text, "%Y-%m-%d", &time);
    const char *rest = after_date ? after_date + (toupper((u8)*after_date) == 'T') : text;

    rest = take_time_of_day(rest, &time, &fraction_ns);
    if (!rest)
        return false;
    rest += strspn(rest, BLANKS);

    bool has_zone = *rest;

    if (has_zone)
        rest = strncmp(rest, "UTC", 3) == 0 ? rest + 3 : strptime(rest, "%z", &zone);
    if (!rest || rest[strspn(rest, BLANKS)])
        return false;
    if (after_date) {
        enter_date(contest, time, fraction_ns, has_zone ? &zone : NULL);
        return true;
    }
    if (!localtime_r(&start, &day))
        return false;
    time.tm_year = day.tm_year;
    time.tm_mon = day.tm_mon;
    for (time.tm_mday = day.tm_mday - 1; time.tm_mday <= day.tm_mday + 1; time.tm_mday++)
        enter_date(contest, time, fraction_ns, has_zone ? &zone : NULL);
    return true;
}

int moment_parse(struct moment *moment, const char *flag, const char *text, const struct run *run,
                 i64 end_ts)
{
    /* Of a pipe's end nothing is known. Half a day keeps a time of day unambiguous. */
    struct contest contest = {
        .run = run,
        .end_ts = end_ts == UNMEASURED ? run->start_ts + 43200 * SECOND : end_ts,
        .distance = -1,
    };

    text += strspn(text, BLANKS);
    if (*text == '-' && end_ts == UNMEASURED && run->clock != CLOCK_NAME_RELATIVE)
        return fail_usage("--%s %s counts back from the end, which a pipe does not show: save the "
                          "recording to a file",
                          flag, text);
    if (!(strchr(text, ':') ? enter_wall_clock(&contest, text) : enter_number(&contest, text)) ||
        contest.distance < 0)
        return fail_usage("--%s cannot be '%s': give an offset such as 1.5s or -2s, a timestamp "
                          "from the output, or a time such as 14:03:07.25",
                          flag, text);
    *moment = contest.best;
    return 0;
}
