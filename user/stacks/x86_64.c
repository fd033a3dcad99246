/* Register numbers, frame layout and the few instructions that unwinding recognises. */
#include "stacks/machine.h"

#include <elf.h>
#include <string.h>

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP
};

#define WORD 8ULL
#define SAVED_CS 17
#define USER32_CS 0x23

const int machine_elf_type = EM_X86_64;
const int machine_pc = RIP;
const int machine_sp = RSP;
const int machine_fp = RBP;
const u32 machine_callee_saved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15;

bool machine_unpack(const u64 saved[SAVED_REGISTER_WORDS], struct registers *registers,
                    u64 native[MAX_REGISTERS])
{
    /* The word of struct pt_regs that holds each. */
    static const u8 place[MAX_REGISTERS] = {
        [R15] = 0,  [R14] = 1,  [R13] = 2,  [R12] = 3,  [RBP] = 4,  [RBX] = 5,
        [R11] = 6,  [R10] = 7,  [R9] = 8,   [R8] = 9,   [RAX] = 10, [RCX] = 11,
        [RDX] = 12, [RSI] = 13, [RDI] = 14, [RIP] = 16, [RSP] = 19,
    };
    static const u8 encoded[MAX_REGISTERS] = {
        RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15, RIP,
    };

    for (int i = 0; i < MAX_REGISTERS; i++) {
        registers->value[i] = saved[place[i]];
        native[i] = saved[place[encoded[i]]];
    }
    registers->known = (1U << MAX_REGISTERS) - 1;
    return (u16)saved[SAVED_CS] != USER32_CS;
}

static i64 read_i32(const u8 *bytes)
{
    i32 value;

    memcpy(&value, bytes, sizeof(value));
    return value;
}

/* The length of an instruction of one opcode byte and the operand that starts at `modrm`. */
static int length_with_operand(const u8 *modrm)
{
    int mode = modrm[0] >> 6;
    int base = modrm[0] & 7;
    int length = 2;

    if (mode == 3)
        return length;
    if (base == 4) {
        base = modrm[1] & 7;
        length++;
    }
    if (mode == 1)
        return length + 1;
    return mode == 2 || base == 5 ? length + 4 : length;
}

bool machine_is_call(const u8 before[CODE_WINDOW], u64 address, u64 *target)
{
    const u8 *end = before + CODE_WINDOW;

    *target = 0;
    if (end[-5] == 0xe8) {
        *target = address + read_i32(end - 4);
        return true;
    }
    for (int length = 2; length <= 7; length++) {
        const u8 operand[2] = {end[1 - length], length > 2 ? end[2 - length] : 0};

        if (end[-length] == 0xff && (operand[0] >> 3 & 7) == 2 &&
            length_with_operand(operand) == length)
            return true;
    }
    return false;
}

u64 machine_plt_slot(const u8 *entry, size_t size, u64 address)
{
    size_t at = 0;

    if (size >= 4 && memcmp(entry, "\xf3\x0f\x1e\xfa", 4) == 0) /* endbr64 */
        at += 4;
    if (at < size && entry[at] == 0xf2) /* bnd */
        at++;
    if (at + 6 > size || entry[at] != 0xff || entry[at + 1] != 0x25) /* jmp *disp(%rip) */
        return 0;
    return address + at + 6 + read_i32(entry + at + 2);
}

/* The offset of the instruction that sets the frame pointer, or -1. */
static int find_link(const u8 *code)
{
    static const char *const links[] = {
        "\x48\x89\xe5",     "\x48\x8b\xec",                         /* mov %rsp,%rbp */
        "\x48\x8d\x2c\x24", "\x48\x8d\x6c\x24", "\x48\x8d\xac\x24", /* lea N(%rsp),%rbp: Go */
    };

    for (int at = 0; at + 4 <= CODE_WINDOW; at++)
        for (size_t i = 0; i < COUNT_OF(links); i++)
            if (memcmp(code + at, links[i], strlen(links[i])) == 0)
                return at;
    return -1;
}

/* At `ret`, or at the `add $N,%rsp` before it, the frame pointer is the caller's again. */
static bool is_leaving(const u8 *code, u64 *above_sp)
{
    if (memcmp(code, "\x48\x83\xc4", 3) == 0 && code[4] == 0xc3)
        *above_sp = code[3];
    else if (memcmp(code, "\x48\x81\xc4", 3) == 0 && code[7] == 0xc3)
        *above_sp = read_i32(code + 3);
    else
        return code[0] == 0xc3;
    return true;
}

enum frame_shape machine_frame_shape(const struct code_view *code, bool interrupted, u64 *above_sp)
{
    int link = code->at_start ? find_link(code->at_start) : 0;

    *above_sp = 0;
    if (interrupted && code->at_pc && is_leaving(code->at_pc, above_sp))
        return SHAPE_BARE;
    if (!code->at_start)
        return SHAPE_LINKED;
    if (interrupted && code->into_function == 0)
        return SHAPE_BARE;
    if (link >= 0 && code->into_function > (u64)link)
        return SHAPE_LINKED;
    if (link > 0 && code->into_function == (u64)link && code->at_start[link - 1] == 0x55) {
        *above_sp = WORD; /* after push %rbp */
        return SHAPE_BARE;
    }
    return SHAPE_UNLINKED;
}

bool machine_step_linked(struct cursor *cursor, const struct stack_bytes *stack)
{
    u64 frame = cursor->fp;

    if (frame < cursor->sp || frame % WORD)
        return false;
    cursor->sp = frame + 2 * WORD;
    return stack_word(stack, frame, &cursor->fp) && stack_word(stack, frame + WORD, &cursor->pc);
}

bool machine_step_bare(struct cursor *cursor, const struct stack_bytes *stack, u64 above_sp)
{
    cursor->sp += above_sp + WORD;
    return stack_word(stack, cursor->sp - WORD, &cursor->pc);
}
