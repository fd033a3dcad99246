#include "live/perf_names.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "types.h"

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event

static const struct {
    const char *name;
    const char *alias;
    u32 type;
    u32 config;
} events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", "", HARDWARE(INSTRUCTIONS)},
    {"cache-references", "", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", "", HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", "", HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", "", HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", "", HARDWARE(REF_CPU_CYCLES)},
    {"cpu-clock", "", SOFTWARE(CPU_CLOCK)},
    /* On a whole CPU the two clocks are the same, and only this one counts there reliably. */
    {"task-clock", "", SOFTWARE(CPU_CLOCK)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", "", SOFTWARE(EMULATION_FAULTS)},
    {"cgroup-switches", "", SOFTWARE(CGROUP_SWITCHES)},
};

static bool find_plain(const char *name, struct perf_event_attr *attr)
{
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (!strcasecmp(name, events[i].name) || !strcasecmp(name, events[i].alias)) {
            attr->type = events[i].type;
            attr->config = events[i].config;
            return true;
        }
    }
    return false;
}

static bool find_cache(const char *name, struct perf_event_attr *attr)
{
    /* In the order of perf_hw_cache_id, and of perf_hw_cache_op_id with each result. */
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const accesses[] = {"loads",        "load-misses", "stores",
                                           "store-misses", "prefetches",  "prefetch-misses"};

    for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
        for (size_t access = 0; access < COUNT_OF(accesses); access++) {
            char known[32];

            snprintf(known, sizeof(known), "%s-%s", caches[cache], accesses[access]);
            if (!strcasecmp(name, known)) {
                attr->type = PERF_TYPE_HW_CACHE;
                attr->config = cache | access / 2 << 8 | access % 2 << 16;
                return true;
            }
        }
    }
    return false;
}

static bool find_raw(const char *name, struct perf_event_attr *attr)
{
    size_t digits = strspn(name + 1, "0123456789abcdefABCDEF");

    if (name[0] != 'r' || !digits || digits > 16 || name[1 + digits])
        return false;
    attr->type = PERF_TYPE_RAW;
    attr->config = strtoull(name + 1, NULL, 16);
    return true;
}

static bool set_modifiers(const char *modifiers, struct perf_event_attr *attr)
{
    if (!modifiers)
        return true;
    attr->exclude_user = !strchr(modifiers, 'u');
    attr->exclude_kernel = !strchr(modifiers, 'k');
    attr->exclude_hv = 1;
    return *modifiers && strspn(modifiers, "uk") == strlen(modifiers);
}

int perf_name_parse(const char *name, struct perf_event_attr *attr)
{
    char *modifiers = xstrdup(name);
    char *event = strsep(&modifiers, ":");

    *attr = (struct perf_event_attr){.size = sizeof(*attr)};

    bool known = *event && set_modifiers(modifiers, attr) &&
                 (find_plain(event, attr) || find_cache(event, attr) || find_raw(event, attr));

    free(event);
    if (!known)
        return fail_usage("there is no event '%s': use a software or hardware event of 'perf "
                          "list', such as page-faults or cycles:u, or a raw one such as r01c2",
                          name);
    return 0;
}
