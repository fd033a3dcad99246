#include "live/live.h"

int live_open(const struct source_config *config, struct source **source)
{
    return fail("live tracing is not built yet");
}
