#include "stacks/debug_file.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "stacks/files.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_BUILD_ID 64

/* How the right file is told from another of the same name. */
struct wanted {
    const u8 *build_id;
    size_t size; /* 0: there is no build id, so the checksum decides */
    u32 crc;
};

static bool has_checksum(int fd, u32 wanted)
{
    u8 block[1 << 16];
    uLong crc = 0;
    off_t offset = 0;
    ssize_t size;

    while ((u64)offset <= 2 * MAX_SECTION_BYTES &&
           (size = pread(fd, block, sizeof(block), offset)) > 0) {
        crc = crc32(crc, block, size);
        offset += size;
    }
    return crc == wanted;
}

static bool is_wanted(const struct elf_file *file, const struct wanted *wanted)
{
    const void *id;

    if (!wanted->size)
        return has_checksum(file->fd, wanted->crc);
    return dwelf_elf_gnu_build_id(file->elf, &id) == (ssize_t)wanted->size &&
           memcmp(id, wanted->build_id, wanted->size) == 0;
}

static bool try_path(struct elf_file *found, const char *path, const struct wanted *wanted,
                     const struct debug_roots *roots)
{
    const int order[] = {roots->own, roots->process};

    for (size_t i = 0; i < COUNT_OF(order); i++) {
        if (elf_file_open(found, handle_open(handle_in_root(order[i], path))) &&
            is_wanted(found, wanted)) {
            /* A package manager replaces its files. A build may write over them. */
            if (strncmp(path, DEBUG_FOLDER "/", strlen(DEBUG_FOLDER "/")) != 0)
                elf_hold(found->elf);
            return true;
        }
        elf_file_close(found);
    }
    return false;
}

static bool try_build_id(struct elf_file *found, const struct wanted *wanted,
                         const struct debug_roots *roots)
{
    char hex[2 * MAX_BUILD_ID + 1];
    char path[PATH_MAX];

    if (wanted->size < 2 || wanted->size > MAX_BUILD_ID)
        return false;
    for (size_t i = 0; i < wanted->size; i++)
        snprintf(hex + 2 * i, 3, "%02x", wanted->build_id[i]);
    snprintf(path, sizeof(path), DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex, hex + 2);
    return try_path(found, path, wanted, roots);
}

bool debug_file_find(struct elf_file *found, Elf *elf, const char *path,
                     const struct debug_roots *roots)
{
    /* What goes before and after the file's own folder, in the order that gdb tries. */
    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_FOLDER, ""}};
    const char *slash = strrchr(path, '/');
    struct wanted wanted = {0};
    const void *id = NULL;
    const char *link;

    wanted.size = max_i64(dwelf_elf_gnu_build_id(elf, &id), 0);
    wanted.build_id = id;
    if (try_build_id(found, &wanted, roots))
        return true;
    link = dwelf_elf_gnu_debuglink(elf, &wanted.crc);
    for (size_t i = 0; link && slash && i < COUNT_OF(places); i++) {
        char candidate[PATH_MAX];

        snprintf(candidate, sizeof(candidate), "%s%.*s%s/%s", places[i][0], (int)(slash - path),
                 path, places[i][1], link);
        if (strcmp(candidate, path) != 0 && try_path(found, candidate, &wanted, roots))
            return true;
    }
    return false;
}

bool debug_file_find_shared(struct elf_file *found, Elf *elf, const struct debug_roots *roots)
{
    GElf_Shdr header;
    /* A path, and then a build id. */
    const Elf_Data *link = elf_section_data(elf_section_named(elf, SHARED_DWARF_LINK, &header));
    size_t path_size = link ? strnlen(link->d_buf, link->d_size) + 1 : 0;
    struct wanted wanted = {0};

    if (!link || path_size >= link->d_size)
        return false;
    wanted.build_id = (const u8 *)link->d_buf + path_size;
    wanted.size = link->d_size - path_size;
    return try_build_id(found, &wanted, roots) || try_path(found, link->d_buf, &wanted, roots);
}
