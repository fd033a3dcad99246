/* Finding separate debug files on local disks. Nothing is fetched. */
#pragma once

#include "stacks/elf_file.h"

/* Root directories to look under, as handles; -1 for none. */
struct debug_roots {
    int process;
    int own;
};

/* The debug file of `elf`, which its process knows as `path`: by build id, then by debuglink. */
bool debug_file_find(struct elf_file *found, Elf *elf, const char *path,
                     const struct debug_roots *roots);

#define SHARED_DWARF_LINK ".gnu_debugaltlink"

/* The file of DWARF that dwz has shared among several, by what that section of `elf` says. */
bool debug_file_find_shared(struct elf_file *found, Elf *elf, const struct debug_roots *roots);
