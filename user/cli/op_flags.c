#include "cli/op_flags.h"

#include <sys/stat.h>

#include "cli/command.h"
#include "jvm/gclog/alone.h"
#include "jvm/gclog/merge.h"
#include "jvm/ops/op_probe.h"
#include "jvm/ops/workers.h"

static struct log_options logs;
static struct log_merge *merge;
static span_list spans;

static bool is_gc(void)
{
    return !strcmp(request.command->name, "gc");
}

static bool names_threads(void)
{
    const struct source_config *source = &request.source;

    return selection_includes_some(&source->selection) || source->program || source->control;
}

bool op_flags_log_alone(void)
{
    return is_gc() && logs.paths.count && !request.source.recording && !names_threads() &&
           !selection_excludes_some(&request.source.selection) && !spans.count;
}

static int set_zone(const struct flag *flag, const char *text)
{
    return zone_parse(flag->value, text);
}

static int set_span(const struct flag *flag, const char *text)
{
    return span_parse(flag->value, text);
}

static int open_logs(const struct source_config *config, struct source **source)
{
    return log_source_open(&logs, config, source);
}

static int check_logs(void)
{
    struct stat output;
    struct stat log;

    if (!logs.paths.count && logs.zone.given)
        return fail_usage("--time-zone is that of a GC log: add --gc-log");
    if (!request.output || stat(request.output, &output) || !S_ISREG(output.st_mode))
        return 0;
    vec_for_each (path, &logs.paths) {
        if (!stat(*path, &log) && log.st_dev == output.st_dev && log.st_ino == output.st_ino)
            return fail_usage("%s is the GC log being read: give -o another name", *path);
    }
    return 0;
}

/* A probe changes the code of its target, so only gc puts them on JVMs that were not named. */
static int prepare_probes(void)
{
    struct source_config *source = &request.source;

    if (spans.count && source->recording)
        return fail_usage("--span probes a running program: give it to record, not with -r");
    if (spans.count && !names_threads())
        return fail_usage("--span needs processes to probe: add --pid, --comm or -- PROGRAM");
    if (source->recording)
        return 0;
    if (is_gc() || spans.count || (source->want & WANT_OPS && names_threads()))
        op_probe_add(source, &spans, spans.count || (is_gc() && !logs.paths.count));
    else if (!logs.paths.count)
        source->want &= ~WANT_OPS;
    return 0;
}

static int prepare_ops(void)
{
    struct source_config *source = &request.source;
    int err = check_logs();

    if (err)
        return err;
    if (op_flags_log_alone()) {
        logs.follow = source->duration_ns;
        source->open = open_logs;
        return 0;
    }
    logs.follow = !source->recording;
    logs.awaited =
        logs.follow &&
        (source->program || (!source->selection.pids.count && !source->selection.tids.count));
    err = prepare_probes();
    return err || !logs.paths.count ? err : log_merge_open(&merge, &logs);
}

static int wrap_ops(struct source **source)
{
    if (op_flags_log_alone() || (!merge && !((*source)->run->has & WANT_OPS)))
        return 0;
    if (merge)
        *source = log_merge_over(merge, *source);
    merge = NULL;
    if (!request.source.min_wait_ns)
        *source = workers_over(*source, spans.count);
    return 0;
}

static const struct flag_group ops_group = {
    .title = "Operations",
    .rank = 60,
    .commands = "gc record trace why",
    .flags =
        (const struct flag[]){
            {"gc-log", 0, "FILE",
             "Add the operations in a HotSpot or OpenJ9 GC log, and in the files rotated out of it",
             flag_texts, &logs.paths},
            {"time-zone", 0, "ZONE",
             "The zone of a log whose times have none: local (default), UTC, +02:00, Europe/Paris",
             set_zone, &logs.zone},
            {"span", 0, "NAME=BEGIN,END",
             "Make an operation of the time between two USDT probes, [FILE:]PROVIDER:PROBE, or two "
             "functions, [FILE:]FUNCTION; END may be 'return'",
             set_span, &spans},
            {0},
        },
    .prepare = prepare_ops,
    .wrap = wrap_ops,
};
REGISTER_FLAG_GROUP(ops_group);
