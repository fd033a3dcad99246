/* tidemark check: whether this host can run tidemark, and if not, what it lacks. */
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/command.h"
#include "formats/table.h"
#include "live/host.h"
#include "live/live.h"

enum {
    TEXT,
    JSON
};

static const struct field fields[] = {
    {"name", "CHECK", FIELD_TEXT},  {"status", "STATUS", FIELD_TEXT}, {"ok", NULL, FIELD_FLAG},
    {"required", NULL, FIELD_FLAG}, {"detail", "DETAIL", FIELD_TEXT},
};

static char complaint[512];

static void keep_complaint(const char *message)
{
    *(char *)mempcpy(complaint, message, strnlen(message, sizeof(complaint) - 1)) = '\0';
}

/* The real programs, loaded and attached for a moment, on this process alone. */
static struct finding try_tracing(const char *name, unsigned want, const char *gives)
{
    struct source_config config = {.want = want};
    struct source *source;

    *vec_add(&config.selection.pids) = getpid();
    log_redirect(keep_complaint);

    int err = live_open(&config, &source);

    if (!err)
        source->close(source);
    log_redirect(NULL);
    vec_free(&config.selection.pids);
    return (struct finding){name, true, !err, err ? complaint : gives};
}

/* The first thing that is required and missing, or NULL. */
static const struct finding *first_lack(const findings *found)
{
    vec_for_each (finding, found) {
        if (finding->required && !finding->present)
            return finding;
    }
    return NULL;
}

static void write_findings(struct out *out, const findings *found)
{
    struct table *table = table_new(fields, COUNT_OF(fields));
    struct run run = {.cpus = (i32)sysconf(_SC_NPROCESSORS_ONLN)};
    struct event event = {.type = EVENT_START, .ts = now_ns()};
    struct utsname system;

    uname(&system);
    memcpy(run.kernel, system.release, sizeof(run.kernel));
    run.realtime_offset_ns = clock_ns(CLOCK_REALTIME) - event.ts;
    if (request.format == JSON)
        json_envelope(out, &run, &event);
    else
        out_printf(out, "Linux %s on %s, %d CPUs\n", system.release, system.machine, run.cpus);
    vec_for_each (finding, found) {
        const char *lacking = finding->required ? "MISSING" : "absent";
        union value values[] = {
            {.text = finding->name},      {.text = finding->present ? "ok" : lacking},
            {.number = finding->present}, {.number = finding->required},
            {.text = finding->detail},
        };

        table_add(table, values);
        if (request.format == JSON) {
            json_open(out, "check", event.ts);
            json_fields(out, fields, values, COUNT_OF(fields));
            json_close(out);
        }
    }
    event.type = EVENT_END;
    event.end.reason = first_lack(found) ? END_ERROR : END_OF_INPUT;
    if (request.format == JSON) {
        json_envelope(out, &run, &event);
    } else {
        table_write(table, out);
        out_string(out, first_lack(found) ? "" : "This host can run tidemark.\n");
    }
    table_free(table);
}

static int run(void)
{
    findings found = {0};
    struct out *out;

    if (out_open(&out, request.output, 0666))
        return FAILED;
    host_examine(&found);
    if (!first_lack(&found)) {
        struct finding totals = try_tracing("totals", WANT_TOTALS | WANT_IDLE | WANT_CGROUPS,
                                            "the programs of stat, top and serve load and attach");

        *vec_add(&found) = totals;
    }
    if (!first_lack(&found)) {
        struct finding timeline = try_tracing("timeline", WANT_THREADS | WANT_SWITCHES | WANT_WAKES,
                                              "those of trace, record and why do too");

        *vec_add(&found) = timeline;
    }
    write_findings(out, &found);

    int result = out_close(out);

    if (!result && first_lack(&found))
        result = fail("%s", first_lack(&found)->detail);
    vec_free(&found);
    return result;
}

static const struct command check_command = {
    .name = "check",
    .rank = 90,
    .summary = "Can this host run it, and if not, what is missing?",
    .description = "Looks for each thing that tidemark needs of the kernel, and loads the real "
                   "programs. The exit status is 1 if something required is missing.",
    .formats = (const char *const[]){"text", "json", NULL},
    .examples =
        (const struct example[]){
            {"sudo tidemark check", "List what this host has and lacks"},
            {"sudo tidemark check -f json | jq 'select(.ok == false)'", "Only what it lacks"},
            {0},
        },
    .run = run,
};
REGISTER_COMMAND(check_command);
