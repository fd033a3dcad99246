#include "jvm/ops/roles.h"

#include <string.h>

#include "types.h"

/* The beginnings of names. HotSpot shortens those over 15 bytes in two ways, by version. */
static const struct {
    const char *prefix;
    unsigned roles;
} names[] = {
    {VM_THREAD, ROLE_PAUSE | ROLE_LEADER},
    {"GC Thread#", ROLE_PAUSE},
    {"G1 Conc#", ROLE_CONCURRENT},
    {"G1 Main Marker", ROLE_CONCURRENT | ROLE_LEADER},
    {"RuntimeWorker#", ROLE_PAUSE},
    {"Runtime..", ROLE_PAUSE},
    {"ZWorker", ROLE_CONCURRENT},
    {"XWorker", ROLE_CONCURRENT},
    {"ZDriver", ROLE_CONCURRENT | ROLE_LEADER},
    {"XDriver", ROLE_CONCURRENT | ROLE_LEADER},
    {"Shenandoah GC T", ROLE_PAUSE | ROLE_CONCURRENT},
    {"Shenandoah Cont", ROLE_CONCURRENT | ROLE_LEADER},
    {"Shenand..Thread", ROLE_CONCURRENT | ROLE_LEADER},
    {"Shenand..", ROLE_PAUSE | ROLE_CONCURRENT},
    {"Safepoint Clean", ROLE_PAUSE},
    {"Safepoi..", ROLE_PAUSE},

    /* OpenJ9 */
    {"GC Worker", ROLE_PAUSE | ROLE_CONCURRENT},
    {"GC Slave", ROLE_PAUSE | ROLE_CONCURRENT},
    {"Dedicated GC Ma", ROLE_PAUSE | ROLE_CONCURRENT},
    {"Concurrent Mark", ROLE_CONCURRENT},
};

unsigned role_of(const char *comm)
{
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (*comm == *names[i].prefix && !strncmp(comm, names[i].prefix, strlen(names[i].prefix)))
            return names[i].roles;
    }
    return 0;
}
