/* A file that probes may go on: its symbols, its USDT notes and the libraries that it needs. */
#include <assert.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "jvm/ops/binary.h"
#include "jvm/ops/needed.h"

static bool take_path(void *context, const char *path)
{
    assert(*path);
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"job", "depth"};
    struct symbol symbols[COUNT_OF(names)];
    struct binary binary;
    int fd = memfd_create("binary", MFD_CLOEXEC);

    if (write(fd, data, size) < 0)
        abort();
    if (!binary_open(&binary, fd))
        return 0;
    binary_symbols(&binary, names, symbols, COUNT_OF(names));
    binary_offset(&binary, symbols[0].address);

    place_list places = {0};
    bool found = binary_probe(&binary, NULL, "begin", &places);

    assert(found == (places.count > 0));
    binary_probe(&binary, "demo", "end", &places);
    binary_functions(&binary, "job", &places);
    assert(places.count <= MAX_PLACES);
    vec_free(&places);
    needed_each(binary.path, take_path, NULL);
    binary_close(&binary);
    return 0;
}
