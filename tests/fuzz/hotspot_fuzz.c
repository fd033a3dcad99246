/*
 * Damages a model JVM and a sample of it. The input is the JDK's version, and then changes: two
 * bytes of offset, a length, and that many bytes. The sample is unwound after each of the first
 * few.
 */
#include <stdlib.h>

#include "base/log.h"
#include "tests/unit/hotspot_image.h"

#define MOST_SAMPLES 8

static void take(void *context, const struct frame *frame)
{
    if (strlen(frame->name) + (frame->file ? strlen(frame->file) : 0) == 0 || frame->line < 0)
        abort();
}

static void ignore(const char *message)
{
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    struct image *image = image_make(size ? data[0] % 32 : 0);
    struct runtime *runtime = image_open(image, getpid());

    log_redirect(ignore);
    for (size_t at = 1, changes = 0; at + 3 < size; changes++) {
        size_t offset = (data[at] | data[at + 1] << 8) % sizeof(*image);
        size_t length = min_i64(data[at + 2] % 64, min_i64(size - at - 3, sizeof(*image) - offset));

        memcpy((u8 *)image + offset, data + at + 3, length);
        at += 3 + length;
        if (changes < MOST_SAMPLES)
            image_unwind(image, runtime, take, NULL);
    }
    image_unwind(image, runtime, take, NULL);
    runtime->free(runtime);
    return 0;
}
