#include "stacks/expression.h"

#include <dwarf.h>

#include "stacks/dwarf_bytes.h"

#define MAX_EXPRESSION_BYTES 64

/* No operation adds more than one value, and none branches. */
struct operands {
    u64 values[MAX_EXPRESSION_BYTES + 1];
    size_t count;
};

static bool push(struct operands *operands, u64 value)
{
    operands->values[operands->count++] = value;
    return true;
}

static bool push_register(struct operands *operands, const struct registers *registers, u64 number,
                          struct dwarf_bytes *code)
{
    u64 value;

    return register_plus(registers, number, bytes_sleb(code), &value) && push(operands, value);
}

/* They come in pairs, unsigned and signed, of 1, 2, 4 and 8 bytes and then of any length. */
static u64 read_constant(u8 atom, struct dwarf_bytes *code)
{
    bool is_signed = (atom - DW_OP_const1u) % 2;
    int size = 1 << (atom - DW_OP_const1u) / 2;

    if (atom >= DW_OP_constu)
        return bytes_leb128(code, is_signed);
    return is_signed ? bytes_signed(code, size) : bytes_unsigned(code, size);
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

static bool apply_to_top(u8 atom, struct dwarf_bytes *code, const struct stack_bytes *stack,
                         struct operands *operands)
{
    u64 *top = &operands->values[operands->count - 1];

    switch (atom) {
    case DW_OP_plus_uconst:
        *top += bytes_uleb(code);
        return true;
    case DW_OP_deref:
        return stack_word(stack, *top, top);
    case DW_OP_dup:
        return push(operands, *top);
    case DW_OP_drop:
        operands->count--;
        return true;
    default:
        return --operands->count > 0 && combine(atom, top - 1, *top);
    }
}

static bool apply(struct dwarf_bytes *code, const struct expression_scope *scope,
                  struct operands *operands)
{
    u8 atom = bytes_unsigned(code, 1);

    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push(operands, atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push(operands, read_constant(atom, code));
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(operands, scope->registers, atom - DW_OP_breg0, code);
    if (atom == DW_OP_bregx)
        return push_register(operands, scope->registers, bytes_uleb(code), code);
    return operands->count > 0 && apply_to_top(atom, code, scope->stack, operands);
}

bool expression_evaluate(const u8 *code, size_t size, const struct expression_scope *scope,
                         const u64 *first, u64 *result)
{
    struct dwarf_bytes rest = {code, code + size};
    struct operands operands = {0};

    if (size > MAX_EXPRESSION_BYTES)
        return false;
    if (first)
        push(&operands, *first);
    while (rest.at < rest.end)
        if (!apply(&rest, scope, &operands))
            return false;
    if (!operands.count || rest.overrun)
        return false;
    *result = operands.values[operands.count - 1];
    return true;
}
