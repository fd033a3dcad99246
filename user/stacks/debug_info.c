#include "stacks/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/map.h"
#include "stacks/dwarf_bytes.h"
#include "stacks/ranges.h"

/* How deep scopes are followed: real code nests far less, and a crafted file without end. */
#define MAX_NESTING 256

/* For each file. A byte of a line table can take 100 in libdw, and entries can share ranges. */
#define MAX_LINE_TABLE_BYTES (32 << 20)
#define MAX_RANGES (1 << 23)

/* A unit in which an address was looked up. */
struct unit {
    range_list functions; /* to the offsets of their entries */
    bool has_lines;
};

struct debug_info {
    Elf *elf;
    const char *name;
    bool loaded;
    Dwarf *dwarf;
    struct elf_file shared_file;
    Dwarf *shared;
    range_list units;      /* to the offsets of their entries */
    struct map used_units; /* by those offsets */
    u64 line_table_bytes;
    u32 ranges_read;
};

static Dwarf *open_dwarf(Elf *elf, const char *name)
{
    u64 size = elf_dwarf_size(elf);
    Dwarf *dwarf;

    if (size > MAX_SECTION_BYTES)
        log_note("%s has over %llu MiB of DWARF: its frames get no lines or inlined calls", name,
                 MAX_SECTION_BYTES >> 20);
    if (!size || size > MAX_SECTION_BYTES)
        return NULL;
    dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    elf_end_dwarf_strings(elf);
    return dwarf;
}

static bool has_shared_part(Elf *elf)
{
    GElf_Shdr header;

    return elf_section_named(elf, SHARED_DWARF_LINK, &header);
}

static void add_ranges(struct debug_info *info, range_list *ranges, Dwarf_Die *die)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;

    /* The linker leaves code that it discarded at address 0. */
    for (ptrdiff_t at = 0;
         info->ranges_read < MAX_RANGES && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;
         info->ranges_read++)
        if (start && start < end)
            ranges_add(ranges, start, end, dwarf_dieoffset(die));
}

/* Not from .debug_aranges, which clang leaves out. */
static void index_units(struct debug_info *info)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    u8 type;

    while (dwarf_get_units(info->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            add_ranges(info, &info->units, &die);
    ranges_sort(&info->units);
}

struct debug_info *debug_info_open(Elf *elf, const char *name, const struct debug_roots *roots)
{
    struct debug_info *info = xcalloc(1, sizeof(*info));

    *info = (struct debug_info){.elf = elf, .name = name};
    /* Left to itself, libdw would open whatever path a file names. */
    if (has_shared_part(elf) && (!debug_file_find_shared(&info->shared_file, elf, roots) ||
                                 has_shared_part(info->shared_file.elf))) {
        debug_info_close(info);
        return NULL;
    }
    return info;
}

static void load(struct debug_info *info)
{
    info->loaded = true;
    if (info->shared_file.elf) {
        info->shared = open_dwarf(info->shared_file.elf, info->name);
        if (!info->shared)
            return;
    }
    info->dwarf = open_dwarf(info->elf, info->name);
    if (!info->dwarf)
        return;
    if (info->shared)
        dwarf_setalt(info->dwarf, info->shared);
    index_units(info);
}

static void unit_free(void *value)
{
    struct unit *unit = value;

    vec_free(&unit->functions);
    free(unit);
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    map_free(&info->used_units, unit_free);
    vec_free(&info->units);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared);
    elf_file_close(&info->shared_file);
    free(info);
}

static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block;
}

static void index_functions(struct debug_info *info, range_list *functions, Dwarf_Die *unit)
{
    Dwarf_Die path[MAX_NESTING];
    Dwarf_Off last = 0;
    int depth = dwarf_child(unit, &path[0]) == 0 ? 0 : -1;

    /* Offsets only grow in a sound file; in another, sibling links could revisit whole trees. */
    while (depth >= 0 && dwarf_dieoffset(&path[depth]) > last) {
        int tag = dwarf_tag(&path[depth]);

        last = dwarf_dieoffset(&path[depth]);
        if (tag == DW_TAG_subprogram)
            add_ranges(info, functions, &path[depth]);
        if (may_hold_functions(tag) && depth + 1 < MAX_NESTING &&
            dwarf_child(&path[depth], &path[depth + 1]) == 0) {
            depth++;
            continue;
        }
        while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
            depth--;
    }
    ranges_sort(functions);
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;

    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

/* As the table's own head says. */
static u64 line_table_size(const struct debug_info *info, Dwarf_Die *unit)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_section_named(info->elf, ".debug_line", &header);
    const Elf_Data *data =
        elf_section_data(section ? section : elf_section_named(info->elf, ".zdebug_line", &header));
    struct dwarf_bytes bytes;
    u64 size;

    if (!data)
        return 0;
    bytes = (struct dwarf_bytes){data->d_buf, (const u8 *)data->d_buf + data->d_size};
    bytes_take(&bytes, number_attribute(unit, DW_AT_stmt_list));
    size = bytes_unsigned(&bytes, 4);
    return size == DWARF3_LENGTH_64_BIT ? bytes_unsigned(&bytes, 8) : size;
}

static const struct unit *use_unit(struct debug_info *info, Dwarf_Die *die)
{
    struct unit *unit = map_get(&info->used_units, dwarf_dieoffset(die));
    u64 size;

    if (unit)
        return unit;
    unit = xcalloc(1, sizeof(*unit));
    index_functions(info, &unit->functions, die);
    size = line_table_size(info, die);
    unit->has_lines = size && size <= MAX_LINE_TABLE_BYTES - info->line_table_bytes;
    if (unit->has_lines)
        info->line_table_bytes += size;
    map_put(&info->used_units, dwarf_dieoffset(die), unit);
    return unit;
}

/* Moves to the block or inlined call inside `scope` that holds the address. */
static bool enter_scope(Dwarf_Die *scope, u64 address)
{
    Dwarf_Die child;

    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);

        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    }
    return false;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* The linkage name of C++ or Rust holds the scope. That of C is only an internal alias. */
static const char *function_name(Dwarf_Die *die)
{
    const char *name = text_attribute(die, DW_AT_linkage_name);

    if (name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
        return name;
    return text_attribute(die, DW_AT_name);
}

static void place_call(Dwarf_Die *unit, Dwarf_Die *call, struct source_place *place)
{
    Dwarf_Files *files;

    if (dwarf_hasattr(call, DW_AT_call_file) && dwarf_getsrcfiles(unit, &files, NULL) == 0)
        place->file = dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), NULL, NULL);
    place->line = (i32)(number_attribute(call, DW_AT_call_line) & 0x7fffffff);
}

static void place_address(Dwarf_Die *unit, u64 address, struct source_place *place)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);

    if (line && dwarf_lineno(line, &place->line) == 0)
        place->file = dwarf_linesrc(line, NULL, NULL);
}

int debug_info_find(struct debug_info *info, u64 address,
                    struct source_place places[MAX_INLINE_DEPTH])
{
    const struct range *range;
    const struct unit *used;
    Dwarf_Die calls[MAX_INLINE_DEPTH];
    Dwarf_Die unit;
    Dwarf_Die scope;
    int count = 1;

    if (info && !info->loaded)
        load(info);
    range = info ? ranges_find(&info->units, address) : NULL;
    places[0] = (struct source_place){0};
    if (!range || !dwarf_offdie(info->dwarf, range->value, &unit))
        return 1;
    used = use_unit(info, &unit);
    if (used->has_lines)
        place_address(&unit, address, &places[0]);
    range = ranges_find(&used->functions, address);
    if (!range || !dwarf_offdie(info->dwarf, range->value, &scope))
        return 1;
    calls[0] = scope;
    for (int i = 0; i < MAX_NESTING && count < MAX_INLINE_DEPTH && enter_scope(&scope, address);
         i++)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            calls[count++] = scope;
    for (int i = 0; i < count; i++) {
        if (i > 0)
            places[i] = (struct source_place){0};
        if (i > 0 && used->has_lines)
            place_call(&unit, &calls[count - i], &places[i]);
        places[i].function = function_name(&calls[count - 1 - i]);
    }
    return count;
}
