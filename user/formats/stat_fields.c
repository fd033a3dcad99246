#include "formats/stat_fields.h"

#include <strings.h>

/* Where a value comes from. The first six are enum state's. */
enum source {
    FROM_PID = STATE_COUNT,
    FROM_TID,
    FROM_COMM,
    FROM_CPU,
    FROM_CGROUP,
    FROM_CONTAINER,
    FROM_UNIT,
    FROM_THREADS,
    FROM_DURATION,
    FROM_IDLE,
    FROM_VOLUNTARY,
    FROM_INVOLUNTARY,
    FROM_MIGRATIONS,
    FROM_WAIT_MAX,
    FROM_WAIT_P50,
    FROM_WAIT_P99,
    FROM_EVENT,
    FROM_COVERAGE,
};

#define WITH(key) (1U << KEY_##key)
#define ALWAYS (-1U)

static const struct {
    struct field field;
    u8 source;
    unsigned keys; /* it is there when one of these is */
} catalogue[] = {
    {{"pid", "PID", FIELD_ID}, FROM_PID, WITH(THREAD) | WITH(PROCESS)},
    {{"tid", "TID", FIELD_ID}, FROM_TID, WITH(THREAD)},
    {{"comm", "COMM", FIELD_TEXT}, FROM_COMM, WITH(THREAD) | WITH(PROCESS) | WITH(COMM)},
    {{"cpu", "CPU", FIELD_ID}, FROM_CPU, WITH(CPU)},
    {{"cgroup", "CGROUP", FIELD_TEXT}, FROM_CGROUP, WITH(CGROUP)},
    {{"container", NULL, FIELD_TEXT}, FROM_CONTAINER, WITH(CGROUP)},
    {{"unit", NULL, FIELD_TEXT}, FROM_UNIT, WITH(CGROUP)},
    {{"threads", "THREADS", FIELD_COUNT}, FROM_THREADS, ALWAYS},
    {{"dur_ns", NULL, FIELD_DURATION}, FROM_DURATION, ALWAYS},
    {{"run_ns", "RUN", FIELD_DURATION}, STATE_RUN, ALWAYS},
    {{"wait_ns", "WAIT", FIELD_DURATION}, STATE_WAIT, ALWAYS},
    {{"throttled_ns", "THROTTLED", FIELD_DURATION}, STATE_THROTTLED, ALWAYS},
    {{"sleep_ns", "SLEEP", FIELD_DURATION}, STATE_SLEEP, ALWAYS},
    {{"blocked_ns", "BLOCKED", FIELD_DURATION}, STATE_BLOCKED, ALWAYS},
    {{"stolen_ns", "STOLEN", FIELD_DURATION}, STATE_STOLEN, ALWAYS},
    {{"idle_ns", "IDLE", FIELD_DURATION}, FROM_IDLE, WITH(CPU) | WITH(SYSTEM)},
    {{"wait_max_ns", "MAXWAIT", FIELD_DURATION}, FROM_WAIT_MAX, ALWAYS},
    {{"wait_p99_ns", "P99", FIELD_DURATION}, FROM_WAIT_P99, ALWAYS},
    {{"wait_p50_ns", "P50", FIELD_DURATION}, FROM_WAIT_P50, ALWAYS},
    {{"voluntary", "VOL", FIELD_COUNT}, FROM_VOLUNTARY, ALWAYS},
    {{"involuntary", "INVOL", FIELD_COUNT}, FROM_INVOLUNTARY, ALWAYS},
    {{"migrations", "MIGR", FIELD_COUNT}, FROM_MIGRATIONS, ALWAYS},
};

static void add(struct stat_fields *fields, struct field field, u8 source)
{
    fields->sources[fields->count] = source;
    fields->fields[fields->count++] = field;
}

static bool applies(const struct grouping *grouping, size_t entry)
{
    if (catalogue[entry].source == FROM_THREADS)
        return grouping->first != KEY_THREAD;
    if (catalogue[entry].source == FROM_IDLE)
        return catalogue[entry].keys >> grouping->first & 1;
    return catalogue[entry].keys & grouping->keys;
}

void stat_fields_init(struct stat_fields *fields, const struct grouping *grouping,
                      const text_list *events)
{
    *fields = (struct stat_fields){.grouping = grouping, .events = events};
    for (size_t i = 0; i < COUNT_OF(catalogue); i++) {
        if (applies(grouping, i))
            add(fields, catalogue[i].field, catalogue[i].source);
    }
    fields->first_event = fields->count;
    vec_for_each (event, events) {
        char *name = xasprintf("events.%s", *event);

        add(fields, (struct field){intern(&fields->names, name), *event, FIELD_COUNT}, FROM_EVENT);
        free(name);
    }
    vec_for_each (event, events) {
        char *name = xasprintf("coverage.%s", *event);

        add(fields, (struct field){intern(&fields->names, name), "COVERAGE", FIELD_SHARE},
            FROM_COVERAGE);
        free(name);
    }
}

void stat_fields_free(struct stat_fields *fields)
{
    map_free(&fields->names, intern_free);
}

int stat_fields_find(const struct stat_fields *fields, const char *name)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < fields->count; i++) {
        const struct field *field = &fields->fields[i];
        const char *rest = strncasecmp(field->name, name, length) ? "?" : field->name + length;

        if (!*rest || !strcmp(rest, "_ns") || (field->title && !strcasecmp(field->title, name)))
            return (int)i;
    }
    return -1;
}

static i64 event_value(const struct stat_fields *fields, size_t index, const struct report *report,
                       const struct totals *totals)
{
    size_t event = (index - fields->first_event) % fields->events->count;
    struct counter counter = totals->counters ? totals->counters[event] : (struct counter){0};

    if (report->counters_missing >> event & 1)
        return UNMEASURED;
    if (fields->sources[index] == FROM_EVENT)
        return counter_scaled(&counter);
    if (counter.running_ns >= counter.enabled_ns)
        return 1000000;
    return (i64)((__int128)counter.running_ns * 1000000 / counter.enabled_ns);
}

static i64 number_value(const struct stat_fields *fields, size_t index, const struct report *report,
                        const struct row *row)
{
    const struct totals *totals = row->totals;

    switch (fields->sources[index]) {
    case FROM_PID:
        return id_or_unmeasured(row->who->pid);
    case FROM_TID:
        return id_or_unmeasured(row->who->tid);
    case FROM_CPU:
        return id_or_unmeasured(row->cpu);
    case FROM_THREADS:
        return row->threads;
    case FROM_DURATION:
        return totals_duration(totals);
    case FROM_IDLE:
        return row->idle_ns;
    case FROM_VOLUNTARY:
        return totals->voluntary;
    case FROM_INVOLUNTARY:
        return totals->involuntary;
    case FROM_MIGRATIONS:
        return totals->migrations;
    case FROM_WAIT_MAX:
        return totals->histograms[HISTOGRAM_WAIT] ? totals->wait_max_ns : UNMEASURED;
    case FROM_WAIT_P50:
        return totals_wait_quantile(totals, 500);
    case FROM_WAIT_P99:
        return totals_wait_quantile(totals, 990);
    case FROM_EVENT:
    case FROM_COVERAGE:
        return event_value(fields, index, report, totals);
    default:
        return totals->ns[fields->sources[index]];
    }
}

union value stat_value(const struct stat_fields *fields, size_t index, const struct report *report,
                       const struct row *row, struct cgroup_owner *owner)
{
    u8 source = fields->sources[index];

    if (fields->fields[index].type != FIELD_TEXT)
        return (union value){.number = number_value(fields, index, report, row)};
    if (source == FROM_COMM)
        return (union value){.text = row_comm(fields->grouping, row)};
    if (source == FROM_CGROUP)
        return (union value){.text = row->who->cgroup};
    cgroup_owner_of(row->who->cgroup, owner);

    const char *text = source == FROM_UNIT ? owner->unit : owner->container;

    return (union value){.text = *text ? text : NULL};
}

void stat_values(const struct stat_fields *fields, const struct report *report,
                 const struct row *row, struct stat_values *values)
{
    for (size_t i = 0; i < fields->count; i++)
        values->values[i] = stat_value(fields, i, report, row, &values->owner);
}
