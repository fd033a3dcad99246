#include "formats/op_totals.h"

#include "base/text.h"
#include "formats/op_text.h"
#include "formats/table.h"

static const struct field fields[] = {
    {"kind", "KIND", FIELD_TEXT},
    {"name", "NAME", FIELD_TEXT},
    {"concurrent", NULL, FIELD_FLAG},
    {"count", "COUNT", FIELD_ID},
    {"total_ns", "TOTAL", FIELD_DURATION},
    {"p50_ns", "P50", FIELD_DURATION},
    {"p90_ns", "P90", FIELD_DURATION},
    {"p99_ns", "P99", FIELD_DURATION},
    {"max_ns", "MAX", FIELD_DURATION},
    {"starved", "STARVED", FIELD_ID},
    {"run_ns", "RUN", FIELD_DURATION},
    {"wait_ns", "WAIT", FIELD_DURATION},
    {"throttled_ns", "THROTTLED", FIELD_DURATION},
};

/* The last ones, which a log alone cannot fill. */
#define SCHEDULER_FIELDS 4

struct values {
    union value of[COUNT_OF(fields)];
};

static struct values values_of(const struct op_total *total, const char *kind)
{
    return (struct values){{
        {.text = kind},
        {.text = total->sum.name},
        {total->sum.concurrent},
        {total->count},
        {total->sum.dur_ns},
        {op_total_quantile(total, 500)},
        {op_total_quantile(total, 900)},
        {op_total_quantile(total, 990)},
        {total->max_ns},
        {total->starved},
        {total->sum.run_ns},
        {total->sum.wait_ns},
        {total->sum.throttled_ns},
    }};
}

void op_totals_json(struct out *out, i64 ts, struct op_summary *summary)
{
    size_t count;
    const struct op_total *const *totals = op_summary_totals(summary, &count);

    for (size_t i = 0; i < count; i++) {
        struct values values = values_of(totals[i], op_kind_name(totals[i]->sum.kind));

        json_open(out, "summary", ts);
        json_fields(out, fields, values.of, COUNT_OF(fields));
        json_close(out);
    }
}

void op_totals_csv_begin(struct op_csv *csv, struct out *out)
{
    op_csv_begin(csv, out, fields, COUNT_OF(fields));
}

void op_totals_csv(const struct op_csv *csv, struct out *out, i64 ts, struct op_summary *summary)
{
    size_t count;
    const struct op_total *const *totals = op_summary_totals(summary, &count);

    for (size_t i = 0; i < count; i++) {
        struct values values = values_of(totals[i], op_kind_name(totals[i]->sum.kind));

        op_csv_row(csv, out, "summary", ts, values.of);
    }
}

/* A collection's pause lies in a safepoint, so only the first kind in the summary is added up. */
static void write_pauses(struct out *out, const struct op_total *const *totals, size_t count,
                         i64 dur_ns)
{
    enum op_kind kind = totals[0]->sum.kind;
    double stopped_ns = 0;
    i64 starved = UNMEASURED;
    i64 pauses = 0;

    for (size_t i = 0; i < count && totals[i]->sum.kind == kind && !totals[i]->sum.concurrent;
         i++) {
        stopped_ns += (double)totals[i]->sum.dur_ns;
        pauses += totals[i]->count;
        if (totals[i]->starved != UNMEASURED)
            starved = max_i64(starved, 0) + totals[i]->starved;
    }
    if (!pauses || kind == OP_SPAN || stopped_ns > 1e18)
        return;
    out_printf(out, "\n%lld %s%s stopped the program for %s", pauses, op_text_kind(&totals[0]->sum),
               pauses == 1 ? "" : "s", text_duration((i64)stopped_ns).text);
    if (dur_ns > 0)
        out_printf(out, " in %s", text_duration(dur_ns).text);
    if (starved != UNMEASURED)
        out_printf(out, "; in %lld, the workers were short of CPU", starved);
    out_string(out, ".\n");
}

void op_totals_text(struct out *out, const struct run *run, i64 dur_ns, struct op_summary *summary)
{
    size_t count;
    const struct op_total *const *totals = op_summary_totals(summary, &count);

    if (!count) {
        out_string(out, "No operations.\n");
        return;
    }

    struct table *table =
        table_new(fields, COUNT_OF(fields) - (run->has & WANT_SWITCHES ? 0 : SCHEDULER_FIELDS));

    for (size_t i = 0; i < count; i++) {
        struct values values = values_of(totals[i], op_text_kind(&totals[i]->sum));

        table_add(table, values.of);
    }
    table_write(table, out);
    table_free(table);
    write_pauses(out, totals, count, dur_ns);
}
