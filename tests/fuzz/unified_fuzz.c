/* HotSpot's unified log. */
#include "gclog_fuzz.h"
#include "jvm/gclog/unified.h"

static entry_list entries;

static void feed(void *log, struct scan line)
{
    (void)unified_recognises(line);
    unified_line(log, line, &entries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct unified log;

    unified_init(&log);
    feed_lines(data, size, &entries, feed, &log);
    vec_free(&entries);
    return 0;
}
