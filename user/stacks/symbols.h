/* The functions that a file names in its symbol tables and its PLT. */
#pragma once

#include <libelf.h>

#include "stacks/ranges.h"

/* All zeros is empty. The names belong to the files that they were read from. */
struct symbols {
    range_list ranges;
    VEC(const char *) names;
    VEC(char *) plt_names;
};

struct symbol {
    const char *name;
    u64 start;
};

/* `debug_file` may be NULL. */
void symbols_read(struct symbols *symbols, Elf *elf, Elf *debug_file);
void symbols_free(struct symbols *symbols);

/*
 * A symbol with no size names only its own address, or the function that the unwind table says
 * begins there: `function_start`, which may be 0.
 */
bool symbols_find(const struct symbols *symbols, u64 address, u64 function_start,
                  struct symbol *symbol);

/* The address of a symbol of any type, or 0. */
u64 symbol_address(Elf *elf, const char *name);
