/* What all formats of a profile say in the same words. */
#include "base/text.h"
#include "formats/profile/formats.h"

const char *profile_stand_in(const struct profile_entry *entry)
{
    if (!entry->stack)
        return NO_STACK_FRAME;
    if (entry->stack->depth)
        return NULL;
    return entry->stack->cut ? NO_STACK_FRAME : NO_FRAMES_FRAME;
}

char *profile_amount(const struct profile *profile, i64 weight)
{
    if (profile->unit)
        return xasprintf("%s %s", text_count(weight).text, profile->unit);
    return xstrdup(text_duration(weight).text);
}

struct listener {
    void (*each)(void *context, const char *sentence);
    void *context;
};

static void say(const struct listener *listener, char *sentence)
{
    listener->each(listener->context, sentence);
    free(sentence);
}

static void say_caveats(const struct listener *listener, const struct profile *profile,
                        const char *prefix)
{
    struct profile_sums sums = profile_sum(profile);
    double percent = sums.weight ? 100.0 / (double)sums.weight : 0;

    if (sums.cut_samples || sums.cut_weight) {
        char *amount = profile_amount(profile, sums.cut_weight);

        say(listener, xasprintf("%s%s (%.2f%%) in stacks cut short of their thread's entry", prefix,
                                amount, (double)sums.cut_weight * percent));
        free(amount);
    }
    if (sums.stackless_weight) {
        char *amount = profile_amount(profile, sums.stackless_weight);

        say(listener, xasprintf("%s%s (%.2f%%) with no stack", prefix, amount,
                                (double)sums.stackless_weight * percent));
        free(amount);
    }
    if (profile->gap_ns && profile->mode != PROFILE_CPU)
        say(listener, xasprintf("%s%s of the run is left out, as events were missing", prefix,
                                text_duration(profile->gap_ns).text));
    vec_for_each (loss, &profile->losses) {
        if (loss->count == UNMEASURED)
            say(listener, xasprintf("%slost an unknown number of %s", prefix, loss->what));
        else
            say(listener, xasprintf("%slost %lld %s", prefix, loss->count, loss->what));
    }
}

void profile_caveats(const struct profile_output *output,
                     void (*each)(void *context, const char *sentence), void *context)
{
    struct listener listener = {each, context};

    if (output->baseline)
        say_caveats(&listener, output->baseline, "before: ");
    say_caveats(&listener, output->profile, output->baseline ? "after: " : "");
}
