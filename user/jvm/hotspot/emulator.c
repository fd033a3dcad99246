#include "jvm/hotspot/emulator.h"

#include <string.h>

static const struct word unknown;

void emulator_start(struct emulator *emulator, const struct cursor *cursor,
                    const struct stack_bytes *stack)
{
    memset(emulator, 0, offsetof(struct emulator, stores));
    emulator->stack = stack;
    emulator->pc = cursor->pc;
    for (int i = 0; cursor->registers && i < NO_REGISTER; i++)
        emulator->registers[i] = (struct word){cursor->registers[i], true};
    emulator->registers[RSP] = (struct word){cursor->sp, true};
    emulator->registers[RBP] = (struct word){cursor->fp, true};
}

struct word emulator_load(const struct emulator *emulator, struct word address)
{
    struct word word = unknown;

    if (!address.known)
        return unknown;
    for (int i = 0; i < emulator->store_count; i++) {
        if (emulator->stores[i].address == address.value)
            return emulator->stores[i].word;
    }
    word.known = stack_word(emulator->stack, address.value, &word.value);
    return word;
}

/* What does not fit is dropped: the first stores are the ones that link frames. */
static void store(struct emulator *emulator, struct word address, struct word word)
{
    int i = 0;

    while (i < emulator->store_count && emulator->stores[i].address != address.value)
        i++;
    if (!address.known || i == EMULATOR_STORES)
        return;
    emulator->store_count += i == emulator->store_count;
    emulator->stores[i].address = address.value;
    emulator->stores[i].word = word;
}

static void push(struct emulator *emulator, struct word word)
{
    emulator->registers[RSP].value -= sizeof(u64);
    store(emulator, emulator->registers[RSP], word);
}

static struct word pop(struct emulator *emulator)
{
    struct word word = emulator_load(emulator, emulator->registers[RSP]);

    emulator->registers[RSP].value += sizeof(u64);
    return word;
}

static void set(struct emulator *emulator, int reg, struct word word)
{
    if (reg != NO_REGISTER)
        emulator->registers[reg] = word;
}

static struct word address_of(const struct emulator *emulator,
                              const struct instruction *instruction)
{
    return word_plus(emulator->registers[instruction->base], instruction->displacement);
}

static struct word operand(const struct emulator *emulator, const struct instruction *instruction)
{
    if (instruction->rm != NO_REGISTER)
        return emulator->registers[instruction->rm];
    return emulator_load(emulator, address_of(emulator, instruction));
}

static struct word if_wide(const struct instruction *instruction, struct word word)
{
    return instruction->wide ? word : unknown;
}

static void do_arithmetic(struct emulator *emulator, const struct instruction *instruction)
{
    enum {
        ADD = 0,
        AND = 4,
        SUB = 5,
        CMP = 7
    };
    struct word word = if_wide(instruction, emulator->registers[instruction->rm]);

    switch (instruction->reg & 7) {
    case ADD:
        word.value += instruction->immediate;
        break;
    case AND:
        word.value &= instruction->immediate;
        break;
    case SUB:
        word.value -= instruction->immediate;
        break;
    case CMP:
        return;
    default:
        word = unknown;
    }
    set(emulator, instruction->rm, word);
}

static void move_data(struct emulator *emulator, const struct instruction *instruction)
{
    struct word reg = emulator->registers[instruction->reg];

    switch (instruction->opcode) {
    case 0x50 ... 0x57: /* push */
        push(emulator, reg);
        break;
    case 0x58 ... 0x5f: /* pop */
        set(emulator, instruction->reg, pop(emulator));
        emulator->last_popped = instruction->reg;
        break;
    case 0x68: /* push an immediate, or the flags */
    case 0x6a:
    case 0x9c:
        push(emulator, unknown);
        break;
    case 0x8f: /* pop to memory, or the flags */
    case 0x9d:
        pop(emulator);
        break;
    case 0x81:
    case 0x83:
        do_arithmetic(emulator, instruction);
        break;
    case 0x89: /* mov from a register */
        set(emulator, instruction->rm, if_wide(instruction, reg));
        if (instruction->base == RSP || instruction->base == RBP)
            store(emulator, address_of(emulator, instruction), if_wide(instruction, reg));
        break;
    case 0x8b: /* mov to a register */
        set(emulator, instruction->reg, if_wide(instruction, operand(emulator, instruction)));
        break;
    case 0x8d: /* lea */
        set(emulator, instruction->reg, if_wide(instruction, address_of(emulator, instruction)));
        break;
    case 0x03: /* add, and, sub, xor, and mov of an immediate */
    case 0x23:
    case 0x2b:
    case 0x33:
    case 0xb8 ... 0xbf:
        set(emulator, instruction->reg, unknown);
        break;
    default:
        break;
    }
}

static enum halt call(struct emulator *emulator)
{
    static const int scratch[] = {RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11};

    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        set(emulator, scratch[i], unknown);
    return HALT_CALL;
}

static enum halt do_indirect(struct emulator *emulator, const struct instruction *instruction)
{
    enum {
        CALL = 2,
        JMP = 4,
        PUSH = 6
    };

    switch (instruction->reg & 7) {
    case CALL:
        return call(emulator);
    case JMP:
        emulator->jump_target = emulator->registers[instruction->rm];
        return instruction->rm == NO_REGISTER ? HALT_JUMP_MEMORY : HALT_JUMP_REGISTER;
    case PUSH:
        push(emulator, operand(emulator, instruction));
        return HALT_NONE;
    default:
        return HALT_NONE;
    }
}

static bool takes_branch(struct emulator *emulator)
{
    u64 *bits = &emulator->branches[emulator->pc / 64 % COUNT_OF(emulator->branches)];
    u64 bit = 1ULL << emulator->pc % 64;

    *bits ^= bit;
    return !(*bits & bit);
}

static enum halt execute(struct emulator *emulator, const struct blob *blob,
                         const struct instruction *instruction)
{
    u64 target = emulator->pc + instruction->immediate;
    bool inside = blob->address <= target && target < blob->end;

    switch (instruction->opcode) {
    case 0x70 ... 0x7f:
    case 0x180 ... 0x18f:
        if (inside && takes_branch(emulator))
            emulator->pc = target;
        return HALT_NONE;
    case 0xe9:
    case 0xeb:
        emulator->pc = target;
        return inside ? HALT_NONE : HALT_JUMP_AWAY;
    case 0xe8:
        return call(emulator);
    case 0xff:
        return do_indirect(emulator, instruction);
    case 0xc3:
        return HALT_RETURN;
    case 0xc9:
        set(emulator, RSP, emulator->registers[RBP]);
        set(emulator, RBP, pop(emulator));
        return HALT_LEAVE;
    case 0xcc: /* int3, hlt and ud2 */
    case 0xf4:
    case 0x10b:
        return HALT_STUCK;
    default:
        move_data(emulator, instruction);
        return HALT_NONE;
    }
}

enum halt emulator_run(struct emulator *emulator, struct jvm *jvm, const struct blob *blob,
                       int most_steps)
{
    enum halt halt = HALT_NONE;

    while (halt == HALT_NONE) {
        struct instruction instruction;
        u8 bytes[X86_LONGEST] = {0};

        if (emulator->steps++ >= most_steps || emulator->pc >= blob->end ||
            !target_read(&jvm->target, emulator->pc, bytes,
                         min_i64(sizeof(bytes), blob->end - emulator->pc)) ||
            !x86_decode(bytes, &instruction))
            return HALT_STUCK;
        emulator->pc += instruction.length;
        halt = execute(emulator, blob, &instruction);
    }
    return halt;
}
