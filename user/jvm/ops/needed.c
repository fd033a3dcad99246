#include "jvm/ops/needed.h"

#include <gelf.h>
#include <glob.h>
#include <string.h>

#include "base/alloc.h"
#include "jvm/ops/binary.h"

#define SYSTEM_FOLDERS "/usr/local/lib:/usr/lib/*-linux-*:/usr/lib64:/usr/lib"

struct dynamic {
    VEC(const char *) libraries;
    const char *run_path;
};

static struct dynamic read_dynamic(Elf *elf)
{
    struct dynamic found = {.run_path = ""};
    GElf_Shdr header;
    GElf_Dyn entry;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
            continue;
        for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
            const char *text = elf_strptr(elf, header.sh_link, entry.d_un.d_val);

            if (text && entry.d_tag == DT_NEEDED)
                *vec_add(&found.libraries) = text;
            else if (text && (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH))
                found.run_path = text;
        }
    }
    return found;
}

/* Adds the files of this name in the first of the folders that has any. */
static void locate(const char *program, const char *run_path, const char *name, glob_t *paths)
{
    const char *preferred = getenv("LD_LIBRARY_PATH");
    char *folders = xasprintf("%s:%s:" SYSTEM_FOLDERS, preferred ? preferred : "", run_path);
    int origin = (int)(strrchr(program, '/') - program);
    int err = GLOB_NOMATCH;

    for (char *rest = folders, *folder; err && (folder = strsep(&rest, ":"));) {
        size_t skip = strncmp(folder, "$ORIGIN", 7) ? 0 : 7;
        char *pattern = xasprintf("%.*s%s/%s", skip ? origin : 0, program, folder + skip, name);

        err = glob(pattern, GLOB_APPEND, NULL, paths);
        free(pattern);
    }
    free(folders);
}

void needed_each(const char *program,
                 bool (*each)(void *context, const char *name, const char *path), void *context)
{
    struct binary binary;
    glob_t paths = {0};

    if (!binary_open(&binary, program))
        return;

    struct dynamic dynamic = read_dynamic(binary.elf);

    vec_for_each (name, &dynamic.libraries)
        locate(program, dynamic.run_path, *name, &paths);
    for (size_t i = 0; i < paths.gl_pathc && each(context, paths.gl_pathv[i], paths.gl_pathv[i]);)
        i++;
    globfree(&paths);
    vec_free(&dynamic.libraries);
    binary_close(&binary);
}
