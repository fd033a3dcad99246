/* A mapped file: its unwind tables, symbols and DWARF. Its bytes also serve as the stack. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stacks/unwinder.h"

#define CODE 0x10000
#define CODE_BYTES 0x400
#define FIRST_CODE 0x250
#define PLACES 17ULL
#define STACK 0x70000
#define SAVED_PC 16

static void ignore_message(const char *message)
{
}

static struct maps *map_file(const uint8_t *data, size_t size)
{
    struct maps *maps = xcalloc(1, sizeof(*maps));
    int fd = memfd_create("module", MFD_CLOEXEC);

    if (write(fd, data, size) < 0)
        abort();
    *maps = (struct maps){.pid = 1, .root = -1};
    *vec_add(&maps->areas) = (struct maps_area){CODE, CODE + CODE_BYTES, 0, xstrdup("/none/m"), fd};
    return maps;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct stack_record *record = xcalloc(1, sizeof(*record) + size);
    struct unwinder *unwinder = unwinder_new((struct kernel_namer){0});

    log_redirect(ignore_message);
    *record =
        (struct stack_record){.pid = 1, .flags = RECORD_HAS_USER, .base = STACK, .size = size};
    memcpy(record->bytes, data, size);
    /* Some words are return addresses, so that there is more than one step. */
    for (size_t at = 0; at + sizeof(u64) <= size && at < 512; at += 3 * sizeof(u64))
        memcpy(record->bytes + at, &(u64){CODE + FIRST_CODE + data[at] % (8 * PLACES)},
               sizeof(u64));
    for (int i = 0; i < SAVED_REGISTER_WORDS; i++)
        record->registers[i] = STACK + 8 * (i % 4);
    unwinder_set_maps(unwinder, map_file(data, size));
    /* Where the seeds have their code. The file chooses the rest of each address. */
    for (u64 at = 0; at < PLACES; at++) {
        record->registers[SAVED_PC] =
            CODE + FIRST_CODE + 8 * at + (size ? data[at * size / PLACES] % 8 : 0);
        if (!unwinder_resolve(unwinder, record)->depth)
            abort();
    }
    unwinder_free(unwinder);
    free(record);
    return 0;
}
