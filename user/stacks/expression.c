#include "stacks/expression.h"

#include <dwarf.h>

/* No operation adds more than one value, and none branches. */
struct operands {
    u64 values[MAX_EXPRESSION_OPS];
    size_t count;
};

static bool push(struct operands *operands, u64 value)
{
    operands->values[operands->count++] = value;
    return true;
}

static bool push_register(struct operands *operands, const struct registers *registers, u64 number,
                          u64 offset)
{
    return number < MAX_REGISTERS && (registers->known >> number & 1) &&
           push(operands, registers->value[number] + offset);
}

static bool combine(u8 atom, u64 *left, u64 right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_or:
        *left |= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_shr:
        *left = right < 64 ? *left >> right : 0;
        return true;
    case DW_OP_ge:
        *left = (i64)*left >= (i64)right;
        return true;
    case DW_OP_lt:
        *left = (i64)*left < (i64)right;
        return true;
    default:
        return false;
    }
}

static bool apply_to_top(const Dwarf_Op *op, const struct stack_bytes *stack,
                         struct operands *operands)
{
    u64 *top = &operands->values[operands->count - 1];

    switch (op->atom) {
    case DW_OP_stack_value:
        return true;
    case DW_OP_plus_uconst:
        *top += op->number;
        return true;
    case DW_OP_deref:
        return stack_word(stack, *top, top);
    case DW_OP_dup:
        return push(operands, *top);
    case DW_OP_drop:
        operands->count--;
        return true;
    default:
        return --operands->count > 0 && combine(op->atom, top - 1, *top);
    }
}

static bool apply(const Dwarf_Op *op, const struct expression_scope *scope,
                  struct operands *operands)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(operands, op->atom - DW_OP_lit0);
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return push(operands, op->number);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return push_register(operands, scope->registers, op->atom - DW_OP_breg0, op->number);
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        return push_register(operands, scope->registers, op->number, op->number2);
    if (op->atom == DW_OP_call_frame_cfa)
        return push(operands, scope->cfa);
    return operands->count > 0 && apply_to_top(op, scope->stack, operands);
}

bool expression_evaluate(const Dwarf_Op *ops, size_t count, const struct expression_scope *scope,
                         u64 *result, bool *is_address)
{
    struct operands operands = {0};

    if (count > MAX_EXPRESSION_OPS)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!apply(&ops[i], scope, &operands))
            return false;
    if (!operands.count)
        return false;
    *result = operands.values[operands.count - 1];
    *is_address = ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx;
    return true;
}
