#include "jvm/ops/needed.h"

#include <gelf.h>
#include <glob.h>
#include <string.h>

#include "base/alloc.h"
#include "base/map.h"
#include "jvm/ops/binary.h"

#define MAX_DYNAMIC_BYTES (1 << 20)
#define SYSTEM_FOLDERS "/usr/local/lib:/usr/lib/*-linux-*:/usr/lib64:/usr/lib"

/* A file could keep glob() busy for hours with these, so its names that have them are not tried. */
#define WILDCARDS "*?["

struct dynamic {
    VEC(const char *) libraries;
    const char *run_path;
};

static Elf_Data *dynamic_table(Elf *elf)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_DYNAMIC && segment.p_filesz <= MAX_DYNAMIC_BYTES)
            return elf_getdata_rawchunk(elf, (i64)segment.p_offset, segment.p_filesz, ELF_T_DYN);
    }
    return NULL;
}

static struct dynamic read_dynamic(Elf *elf)
{
    struct dynamic found = {.run_path = ""};
    GElf_Shdr header;
    Elf_Scn *strings = elf_section_named(elf, ".dynstr", &header);
    Elf_Data *table = strings ? dynamic_table(elf) : NULL;
    GElf_Dyn entry;

    for (int i = 0; table && gelf_getdyn(table, i, &entry); i++) {
        const char *text = elf_strptr(elf, elf_ndxscn(strings), entry.d_un.d_val);

        if (!text || strpbrk(text, WILDCARDS))
            continue;
        if (entry.d_tag == DT_NEEDED)
            *vec_add(&found.libraries) = text;
        else if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH)
            found.run_path = text;
    }
    return found;
}

/* The length of the word at the start of a folder that stands for the program's own; or 0. */
static size_t origin_length(const char *folder)
{
    if (!strncmp(folder, "$ORIGIN", strlen("$ORIGIN")))
        return strlen("$ORIGIN");
    return strncmp(folder, "${ORIGIN}", strlen("${ORIGIN}")) ? 0 : strlen("${ORIGIN}");
}

/* Adds the files that match `name` in the first of the folders that has any. */
static void locate(const char *root, const char *program, const char *run_path, const char *name,
                   glob_t *paths)
{
    const char *preferred = getenv("LD_LIBRARY_PATH");
    char *folders = xasprintf("%s:%s:" SYSTEM_FOLDERS, preferred ? preferred : "", run_path);
    int origin = (int)(basename(program) - program);
    int err = GLOB_NOMATCH;

    for (char *rest = folders, *folder; err && (folder = strsep(&rest, ":"));) {
        size_t skip = origin_length(folder);
        char *pattern =
            xasprintf("%s%.*s%s/%s", root, skip ? origin : 0, program, folder + skip, name);

        err = *folder ? glob(pattern, GLOB_APPEND, NULL, paths) : GLOB_NOMATCH;
        free(pattern);
    }
    free(folders);
}

/* Adds the libraries that a file names, but not those in `seen`. */
static void add_needed(const char *file, struct map *seen, glob_t *paths)
{
    struct binary binary;

    if (!binary_open(&binary, binary_handle(0, file)))
        return;

    struct dynamic dynamic = read_dynamic(binary.file.elf);

    vec_for_each (name, &dynamic.libraries) {
        size_t known = seen->count;

        intern(seen, *name);
        if (seen->count > known)
            locate("", file, dynamic.run_path, *name, paths);
    }
    vec_free(&dynamic.libraries);
    binary_close(&binary);
}

void needed_each(const char *program, needed_taker *each, void *context)
{
    struct map seen = {0};
    glob_t paths = {0};

    add_needed(program, &seen, &paths);
    for (size_t i = 0; i < paths.gl_pathc && each(context, paths.gl_pathv[i]); i++)
        add_needed(paths.gl_pathv[i], &seen, &paths);
    globfree(&paths);
    map_free(&seen, intern_free);
}

void needed_like(const char *root, const char *program, const char *name, needed_taker *each,
                 void *context)
{
    char *inside = xasprintf("%s%s", root, program);
    char *pattern = xasprintf("%s*", name);
    struct binary binary;
    glob_t paths = {0};

    if (binary_open(&binary, binary_handle(0, inside))) {
        struct dynamic dynamic = read_dynamic(binary.file.elf);

        locate(root, program, dynamic.run_path, pattern, &paths);
        vec_free(&dynamic.libraries);
        binary_close(&binary);
    }
    for (size_t i = 0; i < paths.gl_pathc && each(context, paths.gl_pathv[i]);)
        i++;
    globfree(&paths);
    free(pattern);
    free(inside);
}
