#include "jvm/hotspot/machine.h"

#include <string.h>

static const struct word unknown;

void machine_start(struct machine *machine, const struct cursor *cursor,
                   const struct stack_bytes *stack)
{
    memset(machine, 0, offsetof(struct machine, stores));
    machine->stack = stack;
    machine->pc = cursor->pc;
    for (int i = 0; cursor->registers && i < NO_REGISTER; i++)
        machine->registers[i] = (struct word){cursor->registers[i], true};
    machine->registers[RSP] = (struct word){cursor->sp, true};
    machine->registers[RBP] = (struct word){cursor->fp, true};
}

struct word machine_load(const struct machine *machine, struct word address)
{
    struct word word = unknown;

    if (!address.known)
        return unknown;
    for (int i = 0; i < machine->store_count; i++) {
        if (machine->stores[i].address == address.value)
            return machine->stores[i].word;
    }
    word.known = stack_word(machine->stack, address.value, &word.value);
    return word;
}

/* What does not fit is dropped: the first stores are the ones that link frames. */
static void store(struct machine *machine, struct word address, struct word word)
{
    int i = 0;

    while (i < machine->store_count && machine->stores[i].address != address.value)
        i++;
    if (!address.known || i == MACHINE_STORES)
        return;
    machine->store_count += i == machine->store_count;
    machine->stores[i].address = address.value;
    machine->stores[i].word = word;
}

static void push(struct machine *machine, struct word word)
{
    machine->registers[RSP].value -= sizeof(u64);
    store(machine, machine->registers[RSP], word);
}

static struct word pop(struct machine *machine)
{
    struct word word = machine_load(machine, machine->registers[RSP]);

    machine->registers[RSP].value += sizeof(u64);
    return word;
}

static void set(struct machine *machine, int reg, struct word word)
{
    if (reg != NO_REGISTER)
        machine->registers[reg] = word;
}

static struct word address_of(const struct machine *machine, const struct instruction *instruction)
{
    return word_plus(machine->registers[instruction->base], instruction->displacement);
}

static struct word operand(const struct machine *machine, const struct instruction *instruction)
{
    if (instruction->rm != NO_REGISTER)
        return machine->registers[instruction->rm];
    return machine_load(machine, address_of(machine, instruction));
}

static struct word if_wide(const struct instruction *instruction, struct word word)
{
    return instruction->wide ? word : unknown;
}

static void do_arithmetic(struct machine *machine, const struct instruction *instruction)
{
    enum {
        ADD = 0,
        AND = 4,
        SUB = 5,
        CMP = 7
    };
    struct word word = if_wide(instruction, machine->registers[instruction->rm]);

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
    set(machine, instruction->rm, word);
}

static void move_data(struct machine *machine, const struct instruction *instruction)
{
    struct word reg = machine->registers[instruction->reg];

    switch (instruction->opcode) {
    case 0x50 ... 0x57: /* push */
        push(machine, reg);
        break;
    case 0x58 ... 0x5f: /* pop */
        set(machine, instruction->reg, pop(machine));
        machine->last_popped = instruction->reg;
        break;
    case 0x68: /* push an immediate, or the flags */
    case 0x6a:
    case 0x9c:
        push(machine, unknown);
        break;
    case 0x8f: /* pop to memory, or the flags */
    case 0x9d:
        pop(machine);
        break;
    case 0x81:
    case 0x83:
        do_arithmetic(machine, instruction);
        break;
    case 0x89: /* mov from a register */
        set(machine, instruction->rm, if_wide(instruction, reg));
        if (instruction->base == RSP || instruction->base == RBP)
            store(machine, address_of(machine, instruction), if_wide(instruction, reg));
        break;
    case 0x8b: /* mov to a register */
        set(machine, instruction->reg, if_wide(instruction, operand(machine, instruction)));
        break;
    case 0x8d: /* lea */
        set(machine, instruction->reg, if_wide(instruction, address_of(machine, instruction)));
        break;
    case 0x03: /* add, and, sub, xor, and mov of an immediate */
    case 0x23:
    case 0x2b:
    case 0x33:
    case 0xb8 ... 0xbf:
        set(machine, instruction->reg, unknown);
        break;
    default:
        break;
    }
}

static enum halt call(struct machine *machine)
{
    static const int scratch[] = {RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11};

    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        set(machine, scratch[i], unknown);
    return HALT_CALL;
}

static enum halt do_indirect(struct machine *machine, const struct instruction *instruction)
{
    enum {
        CALL = 2,
        JMP = 4,
        PUSH = 6
    };

    switch (instruction->reg & 7) {
    case CALL:
        return call(machine);
    case JMP:
        machine->jump_target = machine->registers[instruction->rm];
        return instruction->rm == NO_REGISTER ? HALT_JUMP_MEMORY : HALT_JUMP_REGISTER;
    case PUSH:
        push(machine, operand(machine, instruction));
        return HALT_NONE;
    default:
        return HALT_NONE;
    }
}

static bool takes_branch(struct machine *machine)
{
    u64 *bits = &machine->branches[machine->pc / 64 % COUNT_OF(machine->branches)];
    u64 bit = 1ULL << machine->pc % 64;

    *bits ^= bit;
    return !(*bits & bit);
}

static enum halt execute(struct machine *machine, const struct blob *blob,
                         const struct instruction *instruction)
{
    u64 target = machine->pc + instruction->immediate;
    bool inside = blob->address <= target && target < blob->end;

    switch (instruction->opcode) {
    case 0x70 ... 0x7f:
    case 0x180 ... 0x18f:
        if (inside && takes_branch(machine))
            machine->pc = target;
        return HALT_NONE;
    case 0xe9:
    case 0xeb:
        machine->pc = target;
        return inside ? HALT_NONE : HALT_JUMP_AWAY;
    case 0xe8:
        return call(machine);
    case 0xff:
        return do_indirect(machine, instruction);
    case 0xc3:
        return HALT_RETURN;
    case 0xc9:
        set(machine, RSP, machine->registers[RBP]);
        set(machine, RBP, pop(machine));
        return HALT_LEAVE;
    case 0xcc: /* int3, hlt and ud2 */
    case 0xf4:
    case 0x10b:
        return HALT_STUCK;
    default:
        move_data(machine, instruction);
        return HALT_NONE;
    }
}

enum halt machine_run(struct machine *machine, struct jvm *jvm, const struct blob *blob,
                      int most_steps)
{
    enum halt halt = HALT_NONE;

    while (halt == HALT_NONE) {
        struct instruction instruction;
        u8 bytes[X86_LONGEST] = {0};

        if (machine->steps++ >= most_steps || machine->pc >= blob->end ||
            !target_read(&jvm->target, machine->pc, bytes,
                         min_i64(sizeof(bytes), blob->end - machine->pc)) ||
            !x86_decode(bytes, &instruction))
            return HALT_STUCK;
        machine->pc += instruction.length;
        halt = execute(machine, blob, &instruction);
    }
    return halt;
}
