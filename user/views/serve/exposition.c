#include "views/serve/exposition.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "views/serve/labels.h"

static void family(struct out *out, const char *name, const char *type, const char *help)
{
    out_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* A sample up to its value. `key`, if given, is one more label, with a trusted value. */
static void sample(struct out *out, const char *name, const char *labels, const char *key,
                   const char *value)
{
    out_string(out, name);
    if (key) {
        out_char(out, '{');
        out_string(out, labels);
        out_string(out, key);
        out_string(out, "=\"");
        out_string(out, value);
        out_string(out, "\"}");
    } else if (*labels) {
        out_char(out, '{');
        out_bytes(out, labels, strlen(labels) - 1);
        out_char(out, '}');
    }
    out_char(out, ' ');
}

static void count(struct out *out, i64 value)
{
    out_integer(out, value);
    out_char(out, '\n');
}

static void seconds(struct out *out, wide_ns ns)
{
    i64 fraction = (i64)(ns % SECOND);

    out_integer(out, (i64)(ns / SECOND));
    if (fraction)
        out_char(out, '.');
    for (i64 unit = SECOND / 10; fraction; unit /= 10) {
        out_char(out, (char)('0' + fraction / unit));
        fraction %= unit;
    }
    out_char(out, '\n');
}

static void write_states(struct out *out, const char *name, const char *labels, const wide_ns *ns)
{
    for (int state = 0; state < STATE_COUNT; state++) {
        sample(out, name, labels, "state", state_name(state));
        seconds(out, ns[state]);
    }
}

static void write_time(struct out *out, const char *name, const struct series *group)
{
    write_states(out, name, group->labels, group->ns);
}

static void write_switches(struct out *out, const char *name, const struct series *group)
{
    sample(out, name, group->labels, "kind", "voluntary");
    count(out, group->voluntary);
    sample(out, name, group->labels, "kind", "involuntary");
    count(out, group->involuntary);
}

static void write_migrations(struct out *out, const char *name, const struct series *group)
{
    sample(out, name, group->labels, NULL, NULL);
    count(out, group->migrations);
}

static const char *bound_text(int bound)
{
    static char texts[WAIT_BOUNDS][24];

    if (bound == WAIT_BOUNDS)
        return "+Inf";
    if (!texts[bound][0])
        snprintf(texts[bound], sizeof(texts[bound]), "%.10g", (double)wait_bounds_ns[bound] / 1e9);
    return texts[bound];
}

#define WAITS "tidemark_wait_seconds"

static void write_waits(struct out *out, const char *name, const struct series *group)
{
    i64 waits = 0;

    for (int bound = 0; bound <= WAIT_BOUNDS; bound++) {
        waits += group->waits[bound];
        sample(out, WAITS "_bucket", group->labels, "le", bound_text(bound));
        count(out, waits);
    }
    sample(out, WAITS "_sum", group->labels, NULL, NULL);
    seconds(out, group->ns[STATE_WAIT]);
    sample(out, WAITS "_count", group->labels, NULL, NULL);
    count(out, waits);
}

static void write_owner(struct out *out, const char *name, const struct series *group)
{
    if (!group->owner)
        return;
    sample(out, name, group->owner, NULL, NULL);
    count(out, 1);
}

static const struct {
    const char *name;
    const char *type;
    const char *help;
    void (*write)(struct out *out, const char *name, const struct series *group);
} group_families[] = {
    {"tidemark_thread_seconds_total", "counter", "Time that a group's threads spent in each state.",
     write_time},
    {"tidemark_switches_total", "counter", "Times that a group's threads left a CPU.",
     write_switches},
    {"tidemark_migrations_total", "counter", "Times that a group's threads changed CPU.",
     write_migrations},
    {WAITS, "histogram", "Length of each wait for a CPU, without throttled time.", write_waits},
    {"tidemark_cgroup_info", "gauge", "The container and systemd unit that a cgroup's path names.",
     write_owner},
};

static void write_groups(struct out *out, const struct series_set *set)
{
    for (size_t i = 0; i < COUNT_OF(group_families); i++) {
        const char *name = group_families[i].name;

        family(out, name, group_families[i].type, group_families[i].help);
        vec_for_each (group, &set->groups)
            group_families[i].write(out, name, *group);
        /* Present from the start, so that rate() sees the first thing added to it. */
        if (*set->other.labels)
            group_families[i].write(out, name, &set->other);
    }
}

static void write_host(struct out *out, const struct series_set *set)
{
    const char *name = "tidemark_all_thread_seconds_total";

    family(out, name, "counter", "Time that all selected threads spent in each state.");
    write_states(out, name, "", set->all_ns);

    name = "tidemark_cpu_idle_seconds_total";
    if (set->idle_ns.count)
        family(out, name, "counter", "Time that each CPU had nothing to run.");
    for (size_t cpu = 0; cpu < set->idle_ns.count; cpu++) {
        if (set->idle_ns.items[cpu] == UNMEASURED)
            continue;
        out_printf(out, "%s{cpu=\"%zu\"} ", name, cpu);
        seconds(out, set->idle_ns.items[cpu]);
    }
}

/* A family of one sample, up to its value. */
static struct out *single(struct out *out, const char *name, const char *type, const char *help)
{
    family(out, name, type, help);
    sample(out, name, "", NULL, NULL);
    return out;
}

static void write_limits(struct out *out, const struct series_set *set)
{
    const char *name = "tidemark_lost_total";

    count(single(out, "tidemark_groups", "gauge", "Groups that have series of their own."),
          (i64)set->groups.count);
    count(single(out, "tidemark_groups_limit", "gauge", "The value of --max-groups."),
          set->limits.max_groups);
    count(single(out, "tidemark_groups_folded", "gauge",
                 "Groups now summed under " LABEL_OTHER " for lack of room."),
          set->folded);
    count(single(out, "tidemark_loss_reports_total", "counter",
                 "Times that tidemark lost something, whether or not it could count it."),
          set->loss_reports);
    family(out, name, "counter", "What tidemark lost, by kind.");
    vec_for_each (loss, &set->losses) {
        sample(out, name, loss->labels, NULL, NULL);
        count(out, loss->count);
    }
}

static i64 resident_bytes(void)
{
    FILE *file = fopen("/proc/self/statm", "re");
    char line[128];
    const char *second_field = NULL;

    if (!file)
        return UNMEASURED;
    if (fgets(line, sizeof(line), file))
        second_field = strchr(line, ' ');
    fclose(file);
    return second_field ? strtoll(second_field, NULL, 10) * getpagesize() : UNMEASURED;
}

static void write_process(struct out *out, const struct run *run)
{
    const char *name = "tidemark_build_info";
    i64 resident = resident_bytes();
    label_text labels = {0};

    labels_reset(&labels);
    labels_add(&labels, "kernel", run->kernel);
    family(out, name, "gauge", "The versions of tidemark and of the kernel.");
    sample(out, name, labels.items, "version", TIDEMARK_VERSION);
    count(out, 1);
    vec_free(&labels);

    seconds(single(out, "process_cpu_seconds_total", "counter",
                   "CPU time of the tidemark process, without its hooks in other threads."),
            clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    seconds(single(out, "process_start_time_seconds", "gauge",
                   "When counting began, in seconds since the epoch."),
            run->start_ts + run->realtime_offset_ns);
    if (resident != UNMEASURED)
        count(single(out, "process_resident_memory_bytes", "gauge",
                     "Resident memory of the tidemark process."),
              resident);
}

void exposition_write(struct out *out, const struct series_set *set, const struct run *run)
{
    write_groups(out, set);
    write_host(out, set);
    write_limits(out, set);
    write_process(out, run);
}
