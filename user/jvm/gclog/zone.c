#include "jvm/gclog/zone.h"

#include <strings.h>
#include <sys/stat.h>
#include <time.h>

#include "base/alloc.h"
#include "jvm/gclog/scan.h"

#define MINUTE (60 * SECOND)
#define DAY_SECONDS 86400

static bool in_database(const char *name)
{
    const char *folder = getenv("TZDIR");
    char *path = xasprintf("%s/%s", folder ? folder : "/usr/share/zoneinfo", name);
    struct stat status;
    bool found = !stat(path, &status) && S_ISREG(status.st_mode);

    free(path);
    return found;
}

int zone_parse(struct zone *zone, const char *text)
{
    struct scan scan = scan_of(text);

    *zone = (struct zone){.given = true};
    if (!strcasecmp(text, "local"))
        return 0;
    if (!strncasecmp(text, "UTC", 3) || !strncasecmp(text, "GMT", 3))
        scan.at += 3;
    (void)scan_offset(&scan, &zone->offset_ns);
    zone->fixed = *text && !scan_size(scan);
    if (zone->fixed)
        return 0;
    zone->name = text;
    if (!in_database(text))
        return fail_usage("there is no time zone '%s' here: give local, UTC, an offset such as "
                          "+02:00, or a name that tzdata has, such as Europe/Paris",
                          text);
    return 0;
}

static time_t offset_at(time_t utc)
{
    struct tm tm;

    return localtime_r(&utc, &tm) ? tm.tm_gmtoff : 0;
}

/* The offsets of the day before and of the day after are the only two that a time can have. */
static void find_offsets(time_t local, i64 offsets_ns[2])
{
    time_t before = offset_at(local - DAY_SECONDS);
    time_t after = offset_at(local + DAY_SECONDS);

    offsets_ns[0] = (offset_at(local - before) == before ? before : after) * SECOND;
    offsets_ns[1] = (offset_at(local - after) == after ? after : before) * SECOND;
}

static void use_zone(const char *name)
{
    if (name)
        setenv("TZ", name, 1);
    else
        unsetenv("TZ");
    tzset();
}

/* The C library knows one zone at a time. */
static void look_up(struct zone *zone, i64 minute)
{
    const char *current = getenv("TZ");
    char *saved = current ? xstrdup(current) : NULL;

    if (zone->name)
        use_zone(zone->name);
    find_offsets(minute * 60, zone->cached_offsets_ns);
    zone->cached_minute = minute;
    if (zone->name)
        use_zone(saved);
    free(saved);
}

i64 zone_to_utc(struct zone *zone, i64 local_ns)
{
    if (zone->fixed)
        return local_ns - zone->offset_ns;
    if (!zone->cached_minute || zone->cached_minute != local_ns / MINUTE)
        look_up(zone, local_ns / MINUTE);

    i64 first = local_ns - zone->cached_offsets_ns[0];

    zone->last_ns = first < zone->last_ns - SECOND ? local_ns - zone->cached_offsets_ns[1] : first;
    return zone->last_ns;
}
