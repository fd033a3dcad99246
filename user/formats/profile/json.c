/* A profile as `stack` records. */
#include "formats/fields.h"
#include "formats/frames.h"
#include "formats/profile/formats.h"

static void write_entry(struct out *out, const struct profile *profile,
                        const struct profile_entry *entry)
{
    const struct stack *stack = entry->stack;

    json_number(out, "dur_ns", profile->dur_ns);
    json_number(out, "pid", id_or_unmeasured(entry->thread->pid));
    json_number(out, "tid", id_or_unmeasured(entry->thread->tid));
    json_text(out, "comm", entry->thread->comm);
    json_text(out, "state", state_name(entry->state));
    json_number(out, "samples", entry->samples);
    json_number(out, "ns", profile->unit ? UNMEASURED : entry->weight);
    if (profile->unit) {
        json_text(out, "event", profile->unit);
        json_number(out, "count", entry->weight);
    }
    out_string(out, stack && stack->cut ? ",\"cut\":true" : ",\"cut\":false");
    json_frames(out, stack);
}

static void write_entries(struct out *out, const struct profile *profile, i64 ts, const char *side)
{
    vec_for_each (entry, &profile->entries) {
        json_open(out, "stack", ts);
        if (side)
            json_text(out, "profile", side);
        write_entry(out, profile, entry);
        json_close(out);
    }
}

/* The profile's own losses were written as they came. */
static void write_baseline_losses(struct out *out, const struct profile *baseline, i64 ts)
{
    vec_for_each (loss, &baseline->losses) {
        json_open(out, "lost", ts);
        json_text(out, "profile", "before");
        json_text(out, "what", loss->what);
        json_number(out, "count", loss->count);
        json_number(out, "cpu", UNMEASURED);
        json_number(out, "dur_ns", UNMEASURED);
        json_close(out);
    }
}

void profile_write_json(struct out *out, const struct profile_output *output)
{
    if (output->baseline) {
        write_baseline_losses(out, output->baseline, output->ts);
        write_entries(out, output->baseline, output->ts, "before");
    }
    write_entries(out, output->profile, output->ts, output->baseline ? "after" : NULL);
}
