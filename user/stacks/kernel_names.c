#include "stacks/kernel_names.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/alloc.h"

#define KERNEL_MODULE "[kernel]"

/* NULL when the kernel has no name for it. Free the text. */
static char *ask_kernel(const struct kernel_namer *namer, u64 address)
{
    struct bpf_test_run_opts run = {sizeof(run), .ctx_in = &address,
                                    .ctx_size_in = sizeof(address)};

    if (!namer->answer || bpf_prog_test_run_opts(namer->program, &run) || !*namer->answer ||
        strncmp(namer->answer, "0x", 2) == 0)
        return NULL;
    return xstrdup(namer->answer);
}

const struct frame *kernel_frame(struct kernel_names *names, u64 address)
{
    const struct frame *known = map_get(&names->frames, address);
    /* An address would give away where the kernel was loaded, so code without a name has none. */
    struct frame frame = {KERNEL_MODULE, KERNEL_MODULE, .kind = FRAME_KERNEL};
    char *text;
    char *module;

    if (LIKELY(known))
        return known;
    text = module = ask_kernel(&names->namer, address);
    if (text)
        frame.name = strsep(&module, " ");
    if (module)
        frame.module = module;
    known = pool_frame(names->pool, &frame);
    map_put(&names->frames, address, (void *)known);
    free(text);
    return known;
}
