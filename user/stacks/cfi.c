#include "stacks/cfi.h"

#include "base/alloc.h"
#include "stacks/cfi_rules.h"
#include "stacks/expression.h"

struct cfi_row {
    struct rule cfa;
    u32 count;
    u16 outermost;
    u16 signal_frame;
    struct rule rules[MAX_REGISTERS]; /* only `count` are stored */
};

struct cfi {
    struct eh_frame *frames;
    struct map pool; /* a file has few distinct rows */
};

struct cfi *cfi_open(Elf *elf)
{
    struct eh_frame *frames = eh_frame_open(elf);
    struct cfi *cfi;

    if (!frames)
        return NULL;
    cfi = xcalloc(1, sizeof(*cfi));
    cfi->frames = frames;
    return cfi;
}

void cfi_close(struct cfi *cfi)
{
    if (!cfi)
        return;
    eh_frame_close(cfi->frames);
    map_free(&cfi->pool, intern_free);
    free(cfi);
}

u64 cfi_function_start(const struct cfi *cfi, u64 address)
{
    struct frame_entry entry;

    return eh_frame_find(cfi->frames, address, &entry) ? entry.start : 0;
}

const struct cfi_row *cfi_find(struct cfi *cfi, u64 address)
{
    struct frame_entry entry;
    struct rules rules;
    struct cfi_row row;

    if (!cfi || !eh_frame_find(cfi->frames, address, &entry) ||
        entry.return_register != (u64)machine_pc || !cfi_rules_at(&entry, address, &rules))
        return NULL;
    row = (struct cfi_row){rules.cfa, 0, rules.of[machine_pc].kind == RULE_UNDEFINED,
                           entry.signal_frame};
    for (u32 number = 0; number < MAX_REGISTERS; number++) {
        rules.of[number].number = number;
        if (rules.of[number].kind != RULE_UNCHANGED)
            row.rules[row.count++] = rules.of[number];
    }
    return intern_bytes(&cfi->pool, &row, (size_t)((u8 *)&row.rules[row.count] - (u8 *)&row));
}

bool cfi_is_signal_frame(const struct cfi_row *row)
{
    return row->signal_frame;
}

/* `cfa` is NULL for the rule that gives it. */
static bool apply(const struct rule *rule, const struct expression_scope *scope, const u64 *cfa,
                  u64 *value)
{
    if (cfa && rule->kind == RULE_AT_OFFSET)
        return stack_word(scope->stack, *cfa + rule->offset, value);
    if (cfa && rule->kind == RULE_IS_OFFSET) {
        *value = *cfa + rule->offset;
        return true;
    }
    if (rule->kind == RULE_IS_REGISTER)
        return register_plus(scope->registers, rule->source, rule->offset, value);
    return rule->expression &&
           expression_evaluate(rule->expression, rule->size, scope, cfa, value) &&
           (rule->kind == RULE_IS_EXPRESSION || stack_word(scope->stack, *value, value));
}

enum cfi_result cfi_step(const struct cfi_row *row, struct registers *registers,
                         const struct stack_bytes *stack)
{
    const struct expression_scope scope = {registers, stack};
    u32 known = (registers->known & machine_callee_saved) | 1U << machine_sp;
    u64 values[MAX_REGISTERS];
    u64 cfa;

    if (row->outermost)
        return CFI_OUTERMOST;
    if (!apply(&row->cfa, &scope, NULL, &cfa))
        return CFI_FAILED;
    for (u32 i = 0; i < row->count; i++) {
        u32 bit = 1U << row->rules[i].number;

        values[i] = 0;
        known = apply(&row->rules[i], &scope, &cfa, &values[i]) ? known | bit : known & ~bit;
    }
    registers->value[machine_sp] = cfa;
    for (u32 i = 0; i < row->count; i++)
        registers->value[row->rules[i].number] = values[i];
    registers->known = known;
    return (known >> machine_pc & known >> machine_sp & 1) ? CFI_STEPPED : CFI_FAILED;
}
