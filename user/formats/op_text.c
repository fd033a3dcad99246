#include "formats/op_text.h"

#include "base/text.h"
#include "formats/escape.h"
#include "formats/table.h"

#define DATE_COLUMNS 26
#define SECONDS_COLUMNS 14

static bool has_scheduler(const struct run *run)
{
    return run->has & WANT_SWITCHES;
}

INLINE void right(struct out *out, const char *text, int columns)
{
    out_repeat(out, ' ', (int)max_i64(columns - (int)strlen(text), 0) + 1);
    out_string(out, text);
}

static void left(struct out *out, const char *text, int columns)
{
    out_char(out, ' ');
    out_string(out, text);
    out_repeat(out, ' ', columns - (int)strlen(text));
}

static int time_columns(const struct run *run)
{
    return run->clock == CLOCK_NAME_REALTIME ? DATE_COLUMNS : SECONDS_COLUMNS;
}

INLINE void integer(struct out *out, i64 value, const char *unit, int columns)
{
    int taken = 1 + (value < 0 ? 0 : (int)strlen(unit));

    for (i64 rest = value; rest >= 10; rest /= 10)
        taken++;
    out_repeat(out, ' ', (int)max_i64(columns - taken, 0) + 1);
    if (value < 0) {
        out_char(out, '-');
        return;
    }
    out_integer(out, value);
    out_string(out, unit);
}

/* In the JVM's own units, which are powers of two. */
static void bytes(struct out *out, i64 count)
{
    if (count >= 10000LL << 20)
        integer(out, count >> 30, "G", 6);
    else if (count >= 1 << 20)
        integer(out, count >> 20, "M", 6);
    else
        integer(out, count >> 10, "K", 6);
}

const char *op_text_kind(const struct op *op)
{
    if (op->kind != OP_GC)
        return op_kind_name(op->kind);
    return op->concurrent ? "concurrent" : "pause";
}

void op_text_header(struct out *out, const struct run *run)
{
    out_string(out, out_has_colour(out) ? STYLE_BOLD : "");
    out_printf(out, "%*s", time_columns(run), "END");
    if (has_scheduler(run))
        out_string(out, "     PID");
    out_string(out, " KIND         TIME  REACH BEFORE  AFTER CYCLE");
    if (has_scheduler(run))
        out_string(out, " WORKERS    RUN   WAIT THROTTLED IMBAL VERDICT  ");
    out_string(out, out_has_colour(out) ? " NAME" STYLE_PLAIN "\n" : " NAME\n");
}

static void scheduler_columns(struct out *out, const struct op *op)
{
    const char *verdict = op_verdict(op);

    integer(out, op->workers, "", 7);
    right(out, text_duration(op->run_ns).text, 6);
    right(out, text_duration(op->wait_ns).text, 6);
    right(out, text_duration(op->throttled_ns).text, 9);
    integer(out, op->imbalance < 0 ? -1 : op->imbalance / 10000, "%", 5);
    left(out, verdict ? verdict : "-", 9);
}

void op_text_row(struct out *out, const struct run *run, struct stamp *stamp, i64 ts,
                 const struct op *op)
{
    stamp_text(stamp, run, ts);
    out_repeat(out, ' ', time_columns(run) - stamp->length);
    out_bytes(out, stamp->text, stamp->length);
    if (has_scheduler(run))
        integer(out, op->pid, "", 7);
    left(out, op_text_kind(op), 10);
    right(out, text_duration(op->dur_ns).text, 6);
    right(out, text_duration(op->reach_ns).text, 6);
    bytes(out, op->heap_before);
    bytes(out, op->heap_after);
    integer(out, op->context, "", 5);
    if (has_scheduler(run))
        scheduler_columns(out, op);
    out_char(out, ' ');
    escape_terminal(out, op->name);
    if (op->cause) {
        out_string(out, " (");
        escape_terminal(out, op->cause);
        out_char(out, ')');
    }
    if (op->reason) {
        out_string(out, ", ended: ");
        escape_terminal(out, op->reason);
    }
    out_char(out, '\n');
}

void op_text_lost(struct out *out, const struct run *run, struct stamp *stamp,
                  const struct event *event)
{
    if (event->lost.count == UNMEASURED)
        out_string(out, "(lost an unknown number of ");
    else
        out_printf(out, "(lost %lld ", event->lost.count);
    escape_terminal(out, event->lost.what);
    if (event->lost.dur_ns > 0)
        out_printf(out, " in the %s", text_duration(event->lost.dur_ns).text);
    out_printf(out, " before %s)\n", stamp_text(stamp, run, event->ts));
}
