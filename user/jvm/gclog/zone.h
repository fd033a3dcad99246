/* Turning a local time with no zone, as OpenJ9 writes it, into UTC. */
#pragma once

#include "types.h"

/* All zeros is this host's zone. */
struct zone {
    const char *name; /* of the time zone database; NULL for this host's, or when fixed */
    bool given;       /* by the user */
    bool fixed;
    i64 offset_ns; /* when fixed */

    i64 cached_minute;
    i64 cached_offsets_ns[2]; /* they differ in the hour that comes twice */
    i64 last_ns;
};

/* "local", "UTC", "+02:00" or "Europe/Paris". `text` must outlive the zone. 0 or BAD_USAGE. */
int zone_parse(struct zone *zone, const char *text);

/* Give it a log's times in order: that is how it tells the two passes of a repeated hour apart. */
i64 zone_to_utc(struct zone *zone, i64 local_ns);
