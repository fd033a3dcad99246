/* tidemark trace: what happened, event by event. */
#include <unistd.h>

#include "cli/command.h"
#include "formats/timeline.h"

/* Each format's name for -f, and its writer. The default is first. */
#define FORMATS(X)                   \
    X("text", timeline_text)         \
    X("json", timeline_json)         \
    X("csv", timeline_csv)           \
    X("perfetto", timeline_perfetto) \
    X("dat", timeline_dat)           \
    X("html", timeline_html)

#define NAME_OF(name, format) name,
#define ADDRESS_OF(name, format) &(format),

static const char *const format_names[] = {FORMATS(NAME_OF) NULL};
static const struct timeline_format *const formats[] = {FORMATS(ADDRESS_OF)};

struct trace {
    const struct timeline_format *format;
    struct timeline timeline;
    void *writer;
};

static int handle(void *context, struct out *out, struct source *source, const struct event *event)
{
    struct trace *trace = context;

    if (UNLIKELY(event->type == EVENT_START)) {
        trace->timeline =
            (struct timeline){out, source->run, source->threads, request.source.min_wait_ns};

        int err = trace->format->open(&trace->timeline, &trace->writer);

        if (err)
            return err;
    }
    return trace->format->write(trace->writer, event);
}

static int run_trace(void)
{
    struct trace trace = {.format = formats[request.format]};
    const char *name = format_names[request.format];
    bool to_standard_output = !request.output || !strcmp(request.output, "-");

    if (trace.format->binary && to_standard_output && isatty(STDOUT_FILENO))
        return fail_usage("the %s format is not for a terminal: give a file with -o", name);
    request.source.want |= TIMELINE_WANTS | trace.format->want;
    if (request.source.min_wait_ns > 0)
        request.source.want &= ~(WANT_WAKES | WANT_NEIGHBOURS);

    int result = request_stream(handle, &trace);

    if (trace.writer)
        trace.format->close(trace.writer);
    return result;
}

static const struct command trace_command = {
    .name = "trace",
    .rank = 30,
    .summary = "What happened, event by event?",
    .description = "Gives the switches, wake-ups, migrations, forks, execs, renames and exits of "
                   "the selected threads, in order of time.",
    .examples =
        (const struct example[]){
            {"tidemark trace -p 1234 --clock realtime", "One process, with times as in its log"},
            {"tidemark trace --min-wait 10ms", "Every long wait for a CPU on the host"},
            {"tidemark trace -r run.tmk -o run.dat", "A recording for KernelShark"},
            {"tidemark trace -o build.pftrace -- make", "A build for Perfetto"},
            {"tidemark trace -d 2s -o trace.html", "A page to zoom and pan in a browser"},
            {0},
        },
    .flags =
        (const struct flag[]){
            {"min-wait", 0, "T", "Only the switches that end a wait for a CPU of at least T",
             flag_duration, &request.source.min_wait_ns},
            {0},
        },
    .formats = format_names,
    .run = run_trace,
};
REGISTER_COMMAND(trace_command);
