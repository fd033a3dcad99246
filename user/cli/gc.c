/* tidemark gc: what each JVM pause, GC phase and span cost. */
#include "cli/command.h"
#include "cli/op_flags.h"
#include "formats/op_csv.h"
#include "formats/op_text.h"
#include "formats/op_totals.h"

enum {
    TEXT,
    JSON,
    CSV
};

static bool summary_only;
static i64 min_duration_ns;

struct gc {
    struct op_summary *summary;
    struct stamp stamp;
    struct op_csv csv;
    i64 ops;
    i64 rows;
    i64 first_ts; /* when the earliest operation began */
};

static void write_op(struct gc *gc, struct out *out, const struct run *run,
                     const struct event *event)
{
    const struct op *op = event->op;
    union value values[OP_FIELD_COUNT];

    op_summary_add(gc->summary, op);
    if (!gc->ops++ || event->ts - op->dur_ns < gc->first_ts)
        gc->first_ts = event->ts - op->dur_ns;
    if (summary_only || op->dur_ns < min_duration_ns)
        return;
    if (request.format == JSON) {
        op_write_json(out, run_time(run, event->ts), op);
    } else if (request.format == CSV) {
        op_values(op, values);
        op_csv_row(&gc->csv, out, "op", run_time(run, event->ts), values);
    } else {
        if (!gc->rows++)
            op_text_header(out, run);
        op_text_row(out, run, &gc->stamp, event->ts, op);
    }
}

static void write_end(struct gc *gc, struct out *out, const struct run *run,
                      const struct event *event)
{
    i64 ts = run_time(run, event->ts);

    if (request.format == JSON) {
        op_totals_json(out, ts, gc->summary);
    } else if (request.format == TEXT) {
        out_string(out, gc->rows ? "\n" : "");
        /* A log may begin long after its JVM did. */
        op_totals_text(out, run,
                       op_flags_log_alone() ? event->ts - gc->first_ts : event->end.dur_ns,
                       gc->summary);
    } else if (summary_only) {
        op_totals_csv(&gc->csv, out, ts, gc->summary);
    }
    if (!gc->ops && request.source.recording && !(run->has & WANT_OPS))
        log_note("%s was recorded without operations: give record a filter that selects the JVM, "
                 "or add --gc-log",
                 request.source.recording);
}

static void write_lost(struct gc *gc, struct out *out, const struct run *run,
                       const struct event *event)
{
    if (request.format == CSV)
        op_csv_lost(&gc->csv, out, run_time(run, event->ts), event);
    else if (request.format == TEXT)
        op_text_lost(out, run, &gc->stamp, event);
}

static void begin_csv(struct gc *gc, struct out *out)
{
    if (summary_only)
        op_totals_csv_begin(&gc->csv, out);
    else
        op_csv_begin(&gc->csv, out, op_fields, OP_FIELD_COUNT);
}

static int handle(void *context, struct out *out, struct source *source, const struct event *event)
{
    if (event->type == EVENT_OP)
        write_op(context, out, source->run, event);
    else if (event->type == EVENT_END)
        write_end(context, out, source->run, event);
    else if (event->type == EVENT_LOST)
        write_lost(context, out, source->run, event);
    else if (event->type == EVENT_START && request.format == CSV)
        begin_csv(context, out);
    if (request.format == JSON)
        json_envelope(out, source->run, event);
    return 0;
}

static int run_gc(void)
{
    struct gc gc = {op_summary_new()};

    request.source.want |= WANT_THREADS | WANT_SWITCHES | WANT_OPS;

    int result = request_stream(handle, &gc);

    op_summary_free(gc.summary);
    return result;
}

static const struct command gc_command = {
    .name = "gc",
    .rank = 70,
    .summary = "What did each JVM pause and GC phase cost?",
    .description =
        "Gives a row for each safepoint, collection and span: how long it took, how many workers "
        "ran, their CPU time, and how long they waited for a CPU or were throttled. The verdict "
        "tells a pause that was long because of work from one whose workers had no CPU. A summary "
        "gives percentiles by name. The JVM needs no flag or agent. With --gc-log and no filter, "
        "it reads just the log.",
    .examples =
        (const struct example[]){
            {"tidemark gc -p \"$(pidof java)\"", "Watch a running JVM's pauses"},
            {"tidemark gc -n java --gc-log gc.log", "Add its concurrent phases from its log"},
            {"tidemark gc --gc-log gc.log --summary", "Percentiles from a log alone"},
            {"tidemark gc --span query=run_query,return -- ./server",
             "Time any program's function"},
            {0},
        },
    .flags =
        (const struct flag[]){
            {"summary", 0, NULL, "Give only the summary", flag_true, &summary_only},
            {"min-duration", 0, "T", "Give rows only for operations at least this long",
             flag_duration, &min_duration_ns},
            {0},
        },
    .formats = (const char *const[]){"text", "json", "csv", NULL},
    .run = run_gc,
};
REGISTER_COMMAND(gc_command);
