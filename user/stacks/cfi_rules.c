#include "stacks/cfi_rules.h"

#include <dwarf.h>

/* Compilers nest one remembered state, and write a few bytes for each push and each return. */
#define MAX_REMEMBERED 16
#define MAX_INSTRUCTIONS (1 << 18)

/* The commonest instructions have their first operand in these bits. */
#define OPERAND_BITS 0x3f

struct run {
    const struct frame_entry *entry;
    struct dwarf_bytes code;
    u64 location;
    struct rules rules;
    struct rules initial;
    int depth;
    struct rules *remembered;
};

/* Vector registers have rules too, but nothing depends on them. */
static void set_rule(struct run *run, u64 number, struct rule rule)
{
    if (number < MAX_REGISTERS)
        run->rules.of[number] = rule;
}

static void restore_rule(struct run *run, u64 number)
{
    if (number < MAX_REGISTERS)
        run->rules.of[number] = run->initial.of[number];
}

static u64 read_offset(struct run *run, bool is_signed)
{
    return bytes_leb128(&run->code, is_signed) * run->entry->data_factor;
}

/* One that is not kept becomes one that is never known. */
static u8 read_source(struct run *run)
{
    u64 number = bytes_uleb(&run->code);

    return number < MAX_REGISTERS ? number : MAX_REGISTERS;
}

static void read_expression(struct run *run, enum rule_kind kind, struct rule *rule)
{
    struct dwarf_bytes bytes = bytes_take(&run->code, bytes_uleb(&run->code));

    rule->kind = kind;
    rule->expression = bytes.at;
    rule->size = bytes.end - bytes.at;
}

static bool read_rule(struct run *run, u8 operation, struct rule *rule)
{
    switch (operation) {
    case DW_CFA_same_value:
        return true;
    case DW_CFA_undefined:
        rule->kind = RULE_UNDEFINED;
        return true;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        rule->kind = RULE_AT_OFFSET;
        rule->offset = read_offset(run, operation == DW_CFA_offset_extended_sf);
        return true;
    case DW_CFA_GNU_negative_offset_extended:
        rule->kind = RULE_AT_OFFSET;
        rule->offset = -read_offset(run, false);
        return true;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        rule->kind = RULE_IS_OFFSET;
        rule->offset = read_offset(run, operation == DW_CFA_val_offset_sf);
        return true;
    case DW_CFA_register:
        rule->kind = RULE_IS_REGISTER;
        rule->source = read_source(run);
        return true;
    case DW_CFA_expression:
        read_expression(run, RULE_AT_EXPRESSION, rule);
        return true;
    case DW_CFA_val_expression:
        read_expression(run, RULE_IS_EXPRESSION, rule);
        return true;
    default:
        return false;
    }
}

static bool change_register(struct run *run, u8 operation)
{
    u64 number = bytes_uleb(&run->code);
    struct rule rule = {0};

    if (operation == DW_CFA_restore_extended)
        restore_rule(run, number);
    else if (read_rule(run, operation, &rule))
        set_rule(run, number, rule);
    else
        return false;
    return true;
}

/* Some assembly goes back from an expression by naming only the register, which libgcc allows. */
static void change_cfa(struct run *run, u8 operation)
{
    struct rule *cfa = &run->rules.cfa;

    if (operation != DW_CFA_def_cfa_offset && operation != DW_CFA_def_cfa_offset_sf)
        *cfa = (struct rule){RULE_IS_REGISTER, read_source(run), .offset = cfa->offset};
    if (operation == DW_CFA_def_cfa_sf || operation == DW_CFA_def_cfa_offset_sf)
        cfa->offset = read_offset(run, true);
    else if (operation != DW_CFA_def_cfa_register)
        cfa->offset = bytes_uleb(&run->code);
}

static bool execute(struct run *run, u8 operation)
{
    u8 operand = operation & OPERAND_BITS;

    switch (operation > OPERAND_BITS ? operation - operand : operation) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_GNU_args_size:
        bytes_uleb(&run->code);
        return true;
    case DW_CFA_advance_loc:
        run->location += operand * run->entry->code_factor;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        run->location += bytes_unsigned(&run->code, 1 << (operation - DW_CFA_advance_loc1)) *
                         run->entry->code_factor;
        return true;
    case DW_CFA_offset:
        set_rule(run, operand, (struct rule){RULE_AT_OFFSET, .offset = read_offset(run, false)});
        return true;
    case DW_CFA_restore:
        restore_rule(run, operand);
        return true;
    case DW_CFA_remember_state:
        if (run->depth == MAX_REMEMBERED)
            return false;
        run->remembered[run->depth++] = run->rules;
        return true;
    case DW_CFA_restore_state:
        if (!run->depth)
            return false;
        run->rules = run->remembered[--run->depth];
        return true;
    case DW_CFA_def_cfa_expression:
        read_expression(run, RULE_IS_EXPRESSION, &run->rules.cfa);
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        change_cfa(run, operation);
        return true;
    default:
        return change_register(run, operation);
    }
}

static bool run_until(struct run *run, struct dwarf_bytes code, u64 address)
{
    run->code = code;
    for (int count = 0; run->code.at < run->code.end && run->location <= address; count++)
        if (count == MAX_INSTRUCTIONS || !execute(run, bytes_unsigned(&run->code, 1)))
            return false;
    return !run->code.overrun;
}

bool cfi_rules_at(const struct frame_entry *entry, u64 address, struct rules *rules)
{
    struct rules remembered[MAX_REMEMBERED];
    struct run run = {.entry = entry, .location = entry->start, .remembered = remembered};

    if (!run_until(&run, entry->first_instructions, address))
        return false;
    run.initial = run.rules;
    if (!run_until(&run, entry->instructions, address))
        return false;
    *rules = run.rules;
    return rules->cfa.kind != RULE_UNCHANGED;
}
