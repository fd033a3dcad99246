/* Inlined calls, files and lines, from DWARF. */
#pragma once

#include "stacks/debug_file.h"

#define MAX_INLINE_DEPTH 64

struct debug_info;

struct source_place {
    const char *function; /* may be mangled; each of these may be NULL or 0 */
    const char *file;
    i32 line;
};

/*
 * Only finds the files, which are parsed when the first address is looked up. NULL when one is
 * missing. `name` is for messages, and must last.
 */
struct debug_info *debug_info_open(Elf *elf, const char *name, const struct debug_roots *roots);
void debug_info_close(struct debug_info *info);

/*
 * The functions at an address, innermost first: all but the last are inlined. Returns their number,
 * which is at least 1. `info` may be NULL.
 */
int debug_info_find(struct debug_info *info, u64 address,
                    struct source_place places[MAX_INLINE_DEPTH]);
