#include "formats/op_text.h"

#include <time.h>

#include "base/text.h"
#include "formats/escape.h"
#include "formats/table.h"

#define DATE_COLUMNS 23
#define SECONDS_COLUMNS 14

static bool has_scheduler(const struct run *run)
{
    return run->has & WANT_SWITCHES;
}

static void right(struct out *out, const char *text, int columns)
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

/* Puts `value` just before `end`, in at least `least` digits, and returns where it begins. */
static char *digits_before(char *end, u64 value, int least)
{
    for (; value || least > 0; value /= 10, least--)
        *--end = (char)('0' + value % 10);
    return end;
}

static void integer(struct out *out, i64 value, const char *unit, int columns)
{
    char text[24] = "";
    char *end = text + 20;

    memcpy(end, unit, strlen(unit) + 1);
    right(out, value < 0 ? "-" : digits_before(end, value, 1), columns);
}

static void date(struct out *out, i64 ns)
{
    static time_t cached_second = -1;
    static char text[DATE_COLUMNS + 1];
    time_t second = max_i64(ns, 0) / SECOND;
    struct tm tm;

    if (second != cached_second && localtime_r(&second, &tm))
        strftime(text, sizeof(text), "%F %T.", &tm);
    cached_second = second;
    digits_before(text + DATE_COLUMNS, max_i64(ns, 0) / MILLISECOND % 1000, 3);
    out_bytes(out, text, DATE_COLUMNS);
}

static void seconds(struct out *out, i64 ns)
{
    u64 us = (ns < 0 ? -(u64)ns : (u64)ns) / MICROSECOND;
    char text[24] = "";
    char *at = digits_before(text + sizeof(text) - 1, us % 1000000, 6);

    *--at = '.';
    at = digits_before(at, us / 1000000, 1);
    if (ns < 0)
        *--at = '-';
    right(out, at, SECONDS_COLUMNS - 1);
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
    out_printf(out, "%*s", run->clock == CLOCK_NAME_REALTIME ? DATE_COLUMNS : SECONDS_COLUMNS,
               "END");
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

void op_text_row(struct out *out, const struct run *run, i64 ts, const struct op *op)
{
    if (run->clock == CLOCK_NAME_REALTIME)
        date(out, run_time(run, ts));
    else
        seconds(out, run_time(run, ts));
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
