/* Folded stacks. What is read can be written in every format, and keeps its total in a copy. */
#include <stdint.h>

#include "formats/profile/folded.h"
#include "formats/profile/formats.h"

static void ignore_message(const char *message)
{
}

static int discard(void *context, const void *bytes, size_t size)
{
    return 0;
}

static void use(const struct profile *profile, size_t choice)
{
    static void (*const writers[])(struct out *, const struct profile_output *) = {
        profile_write_text, profile_write_folded, profile_write_pprof, profile_write_html};
    struct profile copy = {.mode = profile->mode};
    struct profile_output output = {.profile = profile, .baseline = &copy};
    struct out *out = out_to_sink(discard, NULL);

    if (!folded_copy(&copy, profile, false) &&
        profile_sum(&copy).weight != profile_sum(profile).weight)
        abort();
    writers[choice % COUNT_OF(writers)](out, &output);
    out_close(out);
    profile_free(&copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile profile = {.mode = size % 2 ? PROFILE_WALL : PROFILE_CPU};
    FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;

    if (!file)
        return 0;
    log_redirect(ignore_message);
    if (!folded_read(&profile, file, "input"))
        use(&profile, size / 2);
    profile_free(&profile);
    (void)fclose(file);
    return 0;
}
