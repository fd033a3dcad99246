#include "stacks/sampler.h"

int sampler_add(struct source_config *config, const struct sampler_options *options)
{
    config->want |= WANT_THREADS | WANT_STACKS | (options->off_cpu ? WANT_SWITCHES : 0);
    return 0;
}
