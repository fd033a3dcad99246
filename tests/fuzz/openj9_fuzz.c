/* OpenJ9's verbose GC log. */
#include "gclog_fuzz.h"
#include "jvm/gclog/openj9.h"

static void feed(void *log, struct scan line)
{
    openj9_line(log, line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    entry_list entries = {0};
    struct openj9 *log = openj9_new(&(struct zone){0}, &entries);

    feed_lines(data, size, &entries, feed, log);
    openj9_free(log);
    vec_free(&entries);
    return 0;
}
