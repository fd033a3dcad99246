#include "stacks/symbols.h"

#include <string.h>

#include "base/map.h"
#include "stacks/demangle.h"
#include "stacks/elf_file.h"
#include "stacks/machine.h"

struct symbol_table {
    Elf *elf;
    Elf_Data *data;
    size_t strings;
};

static bool open_table(Elf *elf, const char *section_name, struct symbol_table *table)
{
    GElf_Shdr header;

    table->elf = elf;
    table->data = elf_section_data(elf_section_named(elf, section_name, &header));
    if (!table->data)
        return false;
    table->strings = header.sh_link;
    return true;
}

/* NULL past the end of the table. */
static const char *read_symbol(const struct symbol_table *table, size_t index, GElf_Sym *symbol)
{
    const char *name;

    if (!gelf_getsym(table->data, (int)index, symbol))
        return NULL;
    name = elf_strptr(table->elf, table->strings, symbol->st_name);
    return name ? name : "";
}

/* Among the aliases of a function, the name that its callers know ranks highest. */
static u64 rank_alias(const char *name, const GElf_Sym *symbol)
{
    size_t length = strnlen(name, 255);
    const char *version = memchr(name, '@', length);
    u64 underscores = name[0] != '_' ? 0 : 1 + (name[1] == '_');

    return (u64)(symbol->st_size != 0) << 11 | (2 - underscores) << 9 |
           (u64)(GELF_ST_BIND(symbol->st_info) != STB_LOCAL) << 8 |
           (255 - (version ? (size_t)(version - name) : length));
}

static void add_symbol(struct symbols *symbols, const char *name, u64 start, u64 size, u64 rank)
{
    ranges_add(&symbols->ranges, start, start + size, rank << 32 | symbols->names.count);
    *vec_add(&symbols->names) = name;
}

static void add_table(struct symbols *symbols, Elf *elf, const char *section_name)
{
    struct symbol_table table;
    const char *name;
    GElf_Sym symbol;

    if (!open_table(elf, section_name, &table))
        return;
    for (size_t i = 0; (name = read_symbol(&table, i, &symbol)); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);

        if (*name && symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
            (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE))
            add_symbol(symbols, name, symbol.st_value, symbol.st_size, rank_alias(name, &symbol));
    }
}

static void map_slots(struct map *slots, const struct symbol_table *table, const char *section_name)
{
    GElf_Shdr header;
    Elf_Data *data = elf_section_data(elf_section_named(table->elf, section_name, &header));
    GElf_Rela relocation;
    GElf_Sym symbol;

    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
        size_t index = GELF_R_SYM(relocation.r_info);
        const char *name = index ? read_symbol(table, index, &symbol) : NULL;

        if (name && *name)
            map_put(slots, relocation.r_offset, (void *)name);
    }
}

static void add_plt(struct symbols *symbols, Elf *elf, const char *section_name,
                    const struct map *slots)
{
    GElf_Shdr header;
    Elf_Data *data = elf_section_data(elf_section_named(elf, section_name, &header));
    size_t step = data && header.sh_entsize == 8 ? 8 : 16;

    for (size_t at = 0; data && at + step <= data->d_size; at += step) {
        u64 address = header.sh_addr + at;
        const char *target =
            map_get(slots, machine_plt_slot((u8 *)data->d_buf + at, step, address));
        char *name;

        if (!target)
            continue;
        name = xasprintf("%.*s@plt", MAX_NAME, target);
        *vec_add(&symbols->plt_names) = name;
        add_symbol(symbols, name, address, step, 0);
    }
}

static void add_plts(struct symbols *symbols, Elf *elf)
{
    struct symbol_table table;
    struct map slots = {0};

    if (!open_table(elf, ".dynsym", &table))
        return;
    map_slots(&slots, &table, ".rela.plt");
    map_slots(&slots, &table, ".rela.dyn");
    add_plt(symbols, elf, ".plt", &slots);
    add_plt(symbols, elf, ".plt.sec", &slots);
    add_plt(symbols, elf, ".plt.got", &slots);
    map_free(&slots, NULL);
}

/* The head of the table that Go's runtime keeps for itself, from 1.18 on. Stripping leaves it. */
struct go_table {
    u32 magic;
    u8 sizes[4];
    u64 functions;
    u64 files;
    u64 text;
    u64 names_at;
    u64 unused[3];
    u64 functions_at;
};

static bool read_part(const Elf_Data *data, u64 offset, void *part, size_t size)
{
    if (offset > data->d_size || size > data->d_size - offset)
        return false;
    memcpy(part, (const u8 *)data->d_buf + offset, size);
    return true;
}

static void add_go_table(struct symbols *symbols, Elf *elf, const char *section_name)
{
    GElf_Shdr header;
    Elf_Data *data = elf_section_data(elf_section_named(elf, section_name, &header));
    struct go_table table;
    u32 entry[3];    /* its start, where it is described, and the start of the next */
    u32 function[2]; /* its start again, and its name */

    if (!data || !read_part(data, 0, &table, sizeof(table)) || (table.magic | 1) != 0xfffffff1)
        return;
    if (!table.text && elf_section_named(elf, ".text", &header))
        table.text = header.sh_addr;
    for (u64 i = 0; i < table.functions; i++) {
        u64 name;

        if (!read_part(data, table.functions_at + 8 * i, entry, sizeof(entry)) ||
            !read_part(data, table.functions_at + entry[1], function, sizeof(function)))
            return;
        name = table.names_at + function[1];
        if (name < data->d_size && entry[0] < entry[2] &&
            memchr((char *)data->d_buf + name, 0, min_i64((i64)(data->d_size - name), MAX_NAME)))
            add_symbol(symbols, (char *)data->d_buf + name, table.text + entry[0],
                       entry[2] - entry[0], 0);
    }
}

/* These have no unwind table, and stripping takes their symbols. */
static void add_whole_section(struct symbols *symbols, Elf *elf, const char *section_name,
                              const char *name)
{
    GElf_Shdr header;

    if (elf_section_named(elf, section_name, &header))
        add_symbol(symbols, name, header.sh_addr, header.sh_size, 0);
}

static void add_file(struct symbols *symbols, Elf *elf)
{
    add_table(symbols, elf, ".symtab");
    add_table(symbols, elf, ".dynsym");
    add_plts(symbols, elf);
    add_whole_section(symbols, elf, ".init", "_init");
    add_whole_section(symbols, elf, ".fini", "_fini");
    add_go_table(symbols, elf, ".gopclntab");
    add_go_table(symbols, elf, ".data.rel.ro.gopclntab");
}

void symbols_read(struct symbols *symbols, Elf *elf, Elf *debug_file)
{
    add_file(symbols, elf);
    if (debug_file)
        add_file(symbols, debug_file);
    ranges_sort(&symbols->ranges);
}

void symbols_free(struct symbols *symbols)
{
    vec_for_each (name, &symbols->plt_names)
        free(*name);
    vec_free(&symbols->plt_names);
    vec_free(&symbols->names);
    vec_free(&symbols->ranges);
}

bool symbols_find(const struct symbols *symbols, u64 address, u64 function_start,
                  struct symbol *symbol)
{
    const struct range *range = ranges_find(&symbols->ranges, address);

    if (!range) {
        u64 start = function_start ? function_start : address;

        range = ranges_before(&symbols->ranges, start);
        if (!range || range->start != start || range->end != start)
            return false;
    }
    *symbol = (struct symbol){symbols->names.items[(u32)range->value], range->start};
    return true;
}

u64 symbol_address(Elf *elf, const char *name)
{
    static const char *const sections[] = {".dynsym", ".symtab"};
    struct symbol_table table;
    const char *found;
    GElf_Sym symbol;

    for (size_t s = 0; s < COUNT_OF(sections); s++) {
        if (!open_table(elf, sections[s], &table))
            continue;
        for (size_t i = 0; (found = read_symbol(&table, i, &symbol)); i++)
            if (symbol.st_shndx != SHN_UNDEF && strcmp(found, name) == 0)
                return symbol.st_value;
    }
    return 0;
}
