/* Folded stacks: `thread;root;...;leaf VALUE`, the input of most flame graph tools. */
#include "formats/profile/folded.h"

#include "formats/escape.h"
#include "formats/profile/tally.h"
#include "records/thread.h"

const char *folded_suffix(enum frame_kind kind)
{
    switch (kind) {
    case FRAME_KERNEL:
        return "_[k]";
    case FRAME_INLINED:
        return "_[i]";
    case FRAME_JIT:
        return "_[j]";
    default:
        return "";
    }
}

static void fold_frame(struct tally *tally, const struct profile_output *output,
                       const struct frame *frame)
{
    tally_text(tally, ";");
    tally_name(tally, frame->name);
    if (output->lines && frame->line)
        tally_line_number(tally, frame->line);
    tally_text(tally, folded_suffix(frame->kind));
}

static void fold_entry(struct tally *tally, const struct profile_output *output,
                       const struct profile_entry *entry)
{
    const char *stand_in = profile_stand_in(entry);

    tally_name(tally, entry->thread->comm);
    if (entry->stack && entry->stack->cut)
        tally_text(tally, ";" CUT_FRAME);
    for (u32 i = entry->stack ? entry->stack->depth : 0; i-- > 0;)
        tally_frame(tally, entry->stack->frames[i]);
    if (stand_in) {
        tally_text(tally, ";");
        tally_text(tally, stand_in);
    }
    if (entry->state != STATE_RUN) {
        tally_text(tally, ";[");
        tally_text(tally, state_name(entry->state));
        tally_text(tally, "]");
    }
}

static int by_text(const void *a, const void *b)
{
    return strcmp((*(struct tally_row *const *)a)->text, (*(struct tally_row *const *)b)->text);
}

static void write_value(struct out *out, const struct profile_output *output,
                        const struct tally_row *row, int side)
{
    const struct profile *profile = output->profile;

    out_char(out, ' ');
    if (profile->mode == PROFILE_CPU && !output->baseline)
        out_integer(out, row->samples[side]);
    else if (profile->unit)
        out_integer(out, row->weight[side]);
    else
        out_integer(out, (row->weight[side] + MICROSECOND / 2) / MICROSECOND);
}

/* What was lost has no known weight, so it is named in a line that adds nothing to any total. */
static void write_losses(struct out *out, const struct profile *profile, const char *ending)
{
    vec_for_each (loss, &profile->losses) {
        out_string(out, FOLDED_LOSS);
        if (loss->count == UNMEASURED)
            out_string(out, "some");
        else
            out_integer(out, loss->count);
        out_char(out, ' ');
        escape_terminal(out, loss->what);
        out_string(out, ending);
    }
}

void profile_write_folded(struct out *out, const struct profile_output *output)
{
    static const struct tally_style style = {fold_entry, fold_frame, by_text, ';'};
    struct tally *tally = tally_new(output, &style);
    size_t count;
    struct tally_row *const *rows = tally_rows(tally, &count);

    for (size_t i = 0; i < count; i++) {
        out_string(out, rows[i]->text);
        if (output->baseline)
            write_value(out, output, rows[i], 1);
        write_value(out, output, rows[i], 0);
        out_char(out, '\n');
    }
    if (output->baseline)
        write_losses(out, output->baseline, " before] 0 0\n");
    write_losses(out, output->profile, output->baseline ? " after] 0 0\n" : "] 0\n");
    tally_free(tally);
}
