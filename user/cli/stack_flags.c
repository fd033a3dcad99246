#include "cli/stack_flags.h"

#include "base/parse.h"
#include "cli/command.h"

/* The kernel gives a clock event no period under 10 µs. */
#define MAX_FREQUENCY 100000

#define QUOTE(number) #number
#define TEXT_OF(number) QUOTE(number)

struct sampler_options stack_options;
static bool all_stacks;

static int set_frequency(const struct flag *flag, const char *text)
{
    if (!parse_integer(text, 1, MAX_FREQUENCY, flag->value))
        return fail_usage("--frequency takes samples a second, from 1 to %d, not '%s'",
                          MAX_FREQUENCY, text);
    return 0;
}

static int prepare_stacks(void)
{
    if (!all_stacks)
        return 0;
    /* Stalls are spent off the CPU, so only a recording has a use for samples on it. */
    stack_options.on_cpu = strcmp(request.command->name, "record") == 0;
    stack_options.off_cpu = true;
    stack_options.wakers = true;
    return sampler_add(&request.source, &stack_options);
}

static int prepare_sampling(void)
{
    if (all_stacks)
        return 0;
    if (stack_options.on_cpu || stack_options.off_cpu)
        return sampler_add(&request.source, &stack_options);
    if (stack_options.frequency || stack_options.event)
        return fail_usage("--frequency and --event say how stacks are sampled: add --stacks");
    return 0;
}

static const struct flag_group stacks_group = {
    .title = "Stacks",
    .rank = 40,
    .commands = "record why",
    .flags =
        (const struct flag[]){
            {"stacks", 0, NULL, "Take the stacks of the selected threads", flag_true, &all_stacks},
            {0},
        },
    .prepare = prepare_stacks,
};
REGISTER_FLAG_GROUP(stacks_group);

static const struct flag_group sampling_group = {
    .title = "Sampling",
    .rank = 41,
    .commands = "profile record",
    .flags =
        (const struct flag[]){
            {"frequency", 'F', "HZ",
             "Samples a second on each CPU (default " TEXT_OF(SAMPLER_DEFAULT_FREQUENCY) ")",
             set_frequency, &stack_options.frequency},
            {"event", 'e', "EVENT", "The perf event to sample on (default cpu-clock)", flag_text,
             &stack_options.event},
            {0},
        },
    .prepare = prepare_sampling,
};
REGISTER_FLAG_GROUP(sampling_group);
