/* The top-frames report, laid out like the profile summary of Lucene's tests. */
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "formats/escape.h"
#include "formats/profile/tally.h"
#include "records/thread.h"

#define COLUMN 14
#define CALLER_INDENT 30

static const char *const kind_labels[] = {
    [FRAME_KERNEL] = " [Kernel code]",           [FRAME_NATIVE] = " [Native code]",
    [FRAME_INLINED] = " [Inlined code]",         [FRAME_JIT] = " [JIT compiled code]",
    [FRAME_INTERPRETED] = " [Interpreted code]", [FRAME_UNKNOWN] = " [Unknown code]",
};

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

/* pkg.Class.method becomes pkg.Class#method(). */
static void java_name(struct tally *tally, const struct frame *frame, bool lines)
{
    char *name = xasprintf("%s()", frame->name);
    char *dot = strrchr(name, '.');

    if (dot)
        *dot = '#';
    tally_name(tally, name);
    free(name);
    if (lines && frame->line)
        tally_line_number(tally, frame->line);
}

static void native_name(struct tally *tally, const struct frame *frame, bool lines)
{
    tally_name(tally, frame->name);
    if (lines && frame->file && frame->line) {
        tally_text(tally, " (");
        tally_name(tally, base_name(frame->file));
        tally_line_number(tally, frame->line);
        tally_text(tally, ")");
    }
}

static void report_frame(struct tally *tally, const struct profile_output *output,
                         const struct frame *frame)
{
    if (frame->java)
        java_name(tally, frame, output->lines);
    else
        native_name(tally, frame, output->lines);
    tally_text(tally, kind_labels[frame->kind]);
}

/* The lines of a row are divided by newlines, and indented when they are written. */
static void report_entry(struct tally *tally, const struct profile_output *output,
                         const struct profile_entry *entry)
{
    const struct stack *stack = entry->stack;
    const char *stand_in = profile_stand_in(entry);
    i64 limit = output->stack_size ? output->stack_size : LLONG_MAX;

    if (stand_in)
        tally_text(tally, stand_in);
    else
        tally_frame(tally, stack->frames[0]);
    if (output->profile->mode != PROFILE_CPU) {
        tally_text(tally, " (");
        tally_text(tally, state_name(entry->state));
        tally_text(tally, ")");
    }
    if (stand_in)
        return;
    for (u32 i = 1; i < stack->depth && i < limit; i++) {
        tally_text(tally, "\n");
        tally_frame(tally, stack->frames[i]);
    }
    if (stack->cut && stack->depth < limit)
        tally_text(tally, "\n" CUT_FRAME);
}

static i64 change_of(const struct tally_row *row)
{
    return row->weight[0] - row->weight[1];
}

/* With no baseline, a row's change is its weight. */
static int by_change(const void *left, const void *right)
{
    const struct tally_row *a = *(struct tally_row *const *)left;
    const struct tally_row *b = *(struct tally_row *const *)right;

    if (llabs(change_of(a)) != llabs(change_of(b)))
        return llabs(change_of(a)) > llabs(change_of(b)) ? -1 : 1;
    return strcmp(a->text, b->text);
}

static struct short_text weight_text(const struct profile *profile, i64 weight)
{
    return profile->unit ? text_count(weight) : text_duration(weight);
}

static double percent(i64 part, i64 whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void write_caveat(void *out, const char *sentence)
{
    out_string(out, "  ");
    escape_terminal(out, sentence);
    out_char(out, '\n');
}

static void write_summary(struct out *out, const struct profile *profile, const char *title)
{
    struct profile_sums sums = profile_sum(profile);
    char *total = profile_amount(profile, sums.weight);
    const char *divider = "  ";

    out_printf(out, "%s from %lld samples (total: ", title, sums.samples);
    escape_terminal(out, total);
    out_printf(out, ", mode: %s)\n", profile_mode_names[profile->mode]);
    free(total);
    if (profile->mode == PROFILE_CPU || !sums.weight)
        return;
    for (int state = 0; state < STATE_COUNT; state++) {
        if (!sums.by_state[state])
            continue;
        out_printf(out, "%s%s %s", divider, state_name(state),
                   text_duration(sums.by_state[state]).text);
        divider = ", ";
    }
    out_char(out, '\n');
}

static void write_frames(struct out *out, const char *text, int indent)
{
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        out_bytes(out, text, (size_t)(end + 1 - text));
        out_repeat(out, ' ', indent);
        out_string(out, "at ");
    }
    out_string(out, text);
    out_char(out, '\n');
}

static void write_row(struct out *out, const struct profile *profile, const struct tally_row *row,
                      i64 total)
{
    char share[COLUMN];

    (void)snprintf(share, sizeof(share), "%.2f%%", percent(row->weight[0], total));
    if (profile->mode == PROFILE_CPU)
        out_printf(out, "%-*s%-*lld", COLUMN, share, COLUMN, row->samples[0]);
    else
        out_printf(out, "%-*s%-*s", COLUMN, share, COLUMN, text_duration(row->weight[0]).text);
    write_frames(out, row->text, CALLER_INDENT);
}

static void write_change(struct out *out, const struct profile *profile,
                         const struct tally_row *row)
{
    i64 change = change_of(row);

    out_string(out, change < 0 ? "-" : change ? "+" : " ");
    out_printf(out, "%-*s%-*s%-*s", COLUMN - 1, weight_text(profile, llabs(change)).text, COLUMN,
               weight_text(profile, row->weight[1]).text, COLUMN,
               weight_text(profile, row->weight[0]).text);
    write_frames(out, row->text, CALLER_INDENT + COLUMN);
}

static void write_heading(struct out *out, const struct profile_output *output)
{
    const struct profile *profile = output->profile;

    if (output->baseline)
        write_summary(out, output->baseline, "BEFORE");
    write_summary(out, profile, output->baseline ? "AFTER" : "PROFILE SUMMARY");
    profile_caveats(output, write_caveat, out);
    if (output->baseline)
        out_printf(out, "%-*s%-*s%-*sSTACK\n", COLUMN, "CHANGE", COLUMN, "BEFORE", COLUMN, "AFTER");
    else
        out_printf(out, "%-*s%-*sSTACK\n", COLUMN, "PERCENT", COLUMN,
                   profile->mode == PROFILE_CPU ? "CPU SAMPLES" : "TIME");
}

void profile_write_text(struct out *out, const struct profile_output *output)
{
    static const struct tally_style style = {report_entry, report_frame, by_change, 0};
    struct tally *tally = tally_new(output, &style);
    i64 total = profile_sum(output->profile).weight;
    size_t count;
    struct tally_row *const *rows = tally_rows(tally, &count);
    size_t shown = output->count && (size_t)output->count < count ? (size_t)output->count : count;

    write_heading(out, output);
    for (size_t i = 0; i < shown; i++) {
        if (output->baseline)
            write_change(out, output->profile, rows[i]);
        else
            write_row(out, output->profile, rows[i], total);
    }
    if (shown < count)
        out_printf(out, "(%zu more %s: --count 0 shows all)\n", count - shown,
                   count - shown == 1 ? "row" : "rows");
    tally_free(tally);
}
