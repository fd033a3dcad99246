/* The values of --from, --to and --trigger. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "store/format.h"
#include "store/moment.h"
#include "store/trigger.h"

static void ignore_message(const char *message)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct run run = {.start_ts = 1000 * SECOND, .realtime_offset_ns = 1798891200 * SECOND};
    char *text = strndup((const char *)data, size);
    struct trigger trigger;
    struct moment moment;

    log_redirect(ignore_message);
    if (!trigger_parse(&trigger, text) && trigger.least_ns < 0)
        abort();
    for (run.clock = 0; run.clock <= CLOCK_NAME_RELATIVE; run.clock++)
        if (!moment_parse(&moment, "from", text, &run, size % 2 ? UNMEASURED : 1010 * SECOND) &&
            llabs(moment_ts(&moment, run.realtime_offset_ns, 0)) > TIME_LIMIT)
            abort();
    free(text);
    return 0;
}
