#include "stacks/cfi.h"

#include <dwarf.h>
#include <string.h>

#include "base/alloc.h"
#include "stacks/elf_file.h"
#include "stacks/expression.h"

/* `ops` is NULL for the usual rule, which adds `offset` to a register or to the CFA. */
struct rule {
    const Dwarf_Op *ops;
    i64 offset;
    u32 count;
    u32 number; /* of the register that it restores; for the CFA, of the one that it adds to */
};

struct cfi_row {
    struct rule cfa;
    u32 count;
    u16 outermost;
    u16 signal_frame;
    struct rule rules[MAX_REGISTERS]; /* only `count` are stored */
};

/* The search table of .eh_frame_hdr, in the one encoding that linkers write. */
struct function_index {
    u8 version;
    u8 frame_encoding;
    u8 count_encoding;
    u8 table_encoding;
    i32 frame;
    u32 count;
    struct {
        i32 start;
        i32 entry;
    } table[];
};

struct cfi {
    Dwarf_CFI *tables;
    struct map pool; /* a file has few distinct rows */
    const struct function_index *index;
    u64 index_address;
};

static void find_index(struct cfi *cfi, Elf *elf)
{
    GElf_Shdr header;
    Elf_Data *data = elf_section_data(elf_section_named(elf, ".eh_frame_hdr", &header));
    const struct function_index *index = data ? data->d_buf : NULL;

    if (!index || data->d_size < sizeof(*index) || (size_t)index % _Alignof(i32) ||
        (index->frame_encoding & 0xf) != DW_EH_PE_sdata4 ||
        index->count_encoding != DW_EH_PE_udata4 ||
        index->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        index->count > (data->d_size - sizeof(*index)) / sizeof(index->table[0]))
        return;
    cfi->index = index;
    cfi->index_address = header.sh_addr;
}

/* Without that section libdw reads the whole file, which is worth it only if it has no sections. */
static bool has_tables(Elf *elf)
{
    GElf_Shdr header;

    return !elf_nextscn(elf, NULL) || elf_section_named(elf, ".eh_frame", &header);
}

struct cfi *cfi_open(Elf *elf)
{
    Dwarf_CFI *tables = has_tables(elf) ? dwarf_getcfi_elf(elf) : NULL;
    struct cfi *cfi;

    if (!tables)
        return NULL;
    cfi = xcalloc(1, sizeof(*cfi));
    cfi->tables = tables;
    find_index(cfi, elf);
    return cfi;
}

void cfi_close(struct cfi *cfi)
{
    if (!cfi)
        return;
    dwarf_cfi_end(cfi->tables);
    map_free(&cfi->pool, intern_free);
    free(cfi);
}

u64 cfi_function_start(const struct cfi *cfi, u64 address)
{
    u32 low = 0;
    u32 high = cfi->index ? cfi->index->count : 0;

    while (low < high) {
        u32 middle = low + (high - low) / 2;

        if (cfi->index_address + cfi->index->table[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? cfi->index_address + cfi->index->table[low - 1].start : 0;
}

static struct rule keep_expression(struct cfi *cfi, const Dwarf_Op *ops, size_t count, u32 number)
{
    Dwarf_Op copy[MAX_EXPRESSION_OPS];

    /* An expression of no operations has no value. */
    if (count > MAX_EXPRESSION_OPS)
        count = 0;
    memset(copy, 0, sizeof(copy));
    for (size_t i = 0; i < count; i++) {
        copy[i].atom = ops[i].atom;
        copy[i].number = ops[i].number;
        copy[i].number2 = ops[i].atom == DW_OP_bregx ? ops[i].number2 : 0;
    }
    return (struct rule){intern_bytes(&cfi->pool, copy, count * sizeof(*ops)), 0, count, number};
}

static bool read_cfa(struct cfi *cfi, Dwarf_Frame *frame, struct rule *rule)
{
    Dwarf_Op *ops;
    size_t count;

    if (dwarf_frame_cfa(frame, &ops, &count) || !count)
        return false;
    if (count == 1 && ops->atom == DW_OP_bregx && ops->number < MAX_REGISTERS)
        *rule = (struct rule){.offset = (i64)ops->number2, .number = ops->number};
    else
        *rule = keep_expression(cfi, ops, count, 0);
    return true;
}

/*
 * libdw gives no operations for a register that is unchanged or undefined. Only for the return
 * address does the difference count: its defaults call some callee-saved registers undefined.
 */
static bool read_rule(struct cfi *cfi, Dwarf_Frame *frame, int number, struct cfi_row *row)
{
    Dwarf_Op room[3] = {0};
    Dwarf_Op *ops;
    size_t count;

    if (dwarf_frame_register(frame, number, room, &ops, &count))
        return false;
    if (!count) {
        row->outermost |= number == machine_pc && ops;
        return true;
    }
    if (ops[0].atom == DW_OP_call_frame_cfa && count == 2) {
        if (ops[1].atom == DW_OP_stack_value && number == machine_sp)
            return true;
        if (ops[1].atom == DW_OP_plus_uconst) {
            row->rules[row->count++] = (struct rule){NULL, (i64)ops[1].number, 0, number};
            return true;
        }
    }
    row->rules[row->count++] = keep_expression(cfi, ops, count, number);
    return true;
}

const struct cfi_row *cfi_find(struct cfi *cfi, u64 address)
{
    struct cfi_row row = {0};
    Dwarf_Frame *frame;
    bool signal_frame = false;
    bool valid;

    if (!cfi || dwarf_cfi_addrframe(cfi->tables, address, &frame))
        return NULL;
    valid = dwarf_frame_info(frame, NULL, NULL, &signal_frame) == machine_pc &&
            read_cfa(cfi, frame, &row.cfa);
    for (int number = 0; valid && number < MAX_REGISTERS; number++)
        valid = read_rule(cfi, frame, number, &row);
    free(frame);
    if (!valid)
        return NULL;
    row.signal_frame = signal_frame;
    return intern_bytes(&cfi->pool, &row, (size_t)((u8 *)&row.rules[row.count] - (u8 *)&row));
}

bool cfi_is_signal_frame(const struct cfi_row *row)
{
    return row->signal_frame;
}

static bool find_cfa(const struct rule *rule, struct expression_scope *scope)
{
    bool is_address;

    if (rule->ops)
        return expression_evaluate(rule->ops, rule->count, scope, &scope->cfa, &is_address);
    scope->cfa = scope->registers->value[rule->number] + rule->offset;
    return scope->registers->known >> rule->number & 1;
}

static bool find_register(const struct rule *rule, const struct expression_scope *scope, u64 *value)
{
    bool is_address = true;

    if (!rule->ops)
        *value = scope->cfa + rule->offset;
    else if (!expression_evaluate(rule->ops, rule->count, scope, value, &is_address))
        return false;
    return !is_address || stack_word(scope->stack, *value, value);
}

enum cfi_result cfi_step(const struct cfi_row *row, struct registers *registers,
                         const struct stack_bytes *stack)
{
    struct expression_scope scope = {registers, stack, 0};
    u32 known = (registers->known & machine_callee_saved) | 1U << machine_sp;
    u64 values[MAX_REGISTERS];

    if (row->outermost)
        return CFI_OUTERMOST;
    if (!find_cfa(&row->cfa, &scope))
        return CFI_FAILED;
    for (u32 i = 0; i < row->count; i++) {
        u32 bit = 1U << row->rules[i].number;

        values[i] = 0;
        known = find_register(&row->rules[i], &scope, &values[i]) ? known | bit : known & ~bit;
    }
    registers->value[machine_sp] = scope.cfa;
    for (u32 i = 0; i < row->count; i++)
        registers->value[row->rules[i].number] = values[i];
    registers->known = known;
    return (known >> machine_pc & known >> machine_sp & 1) ? CFI_STEPPED : CFI_FAILED;
}
