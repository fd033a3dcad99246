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
#define SAVED_PC 16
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
        [R15] = 0,  [R14] = 1,  [R13] = 2,  [R12] = 3,        [RBP] = 4,  [RBX] = 5,
        [R11] = 6,  [R10] = 7,  [R9] = 8,   [R8] = 9,         [RAX] = 10, [RCX] = 11,
        [RDX] = 12, [RSI] = 13, [RDI] = 14, [RIP] = SAVED_PC, [RSP] = 19,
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

u64 machine_saved_pc(const u64 saved[SAVED_REGISTER_WORDS])
{
    return saved[SAVED_PC];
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

bool machine_is_call(const u8 before[CODE_NEAR], u64 address, u64 *target)
{
    const u8 *end = before + CODE_NEAR;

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

/* The offset of the first instruction that sets the frame pointer, up to `limit`; or -1. */
static int find_link(const u8 *code, u64 limit)
{
    static const char *const links[] = {
        "\x48\x89\xe5",     /* mov %rsp,%rbp */
        "\x48\x8b\xec",     /* the same, encoded the other way */
        "\x48\x8d\x2c\x24", /* lea N(%rsp),%rbp, as Go has it before 1.21 */
        "\x48\x8d\x6c\x24", "\x48\x8d\xac\x24",
    };

    for (u32 at = 0; at <= limit && at + 4 <= CODE_FROM_START; at++)
        for (size_t i = 0; code[at] == 0x48 && i < COUNT_OF(links); i++)
            if (memcmp(code + at, links[i], strlen(links[i])) == 0)
                return (int)at;
    return -1;
}

/* At `ret`, or at the `add $N,%rsp` before it, the frame pointer is the caller's again. */
static bool is_leaving(const u8 *code, u32 *above_sp)
{
    if (memcmp(code, "\x48\x83\xc4", 3) == 0 && code[4] == 0xc3)
        *above_sp = code[3];
    else if (memcmp(code, "\x48\x81\xc4", 3) == 0 && code[7] == 0xc3)
        *above_sp = (u32)read_i32(code + 3);
    else
        return code[0] == 0xc3;
    return true;
}

/* Whether the prologue has just moved the stack pointer, and by how much. */
static bool has_made_room(const u8 *start, u64 at, u32 *above_sp)
{
    if (at >= CODE_FROM_START - 4)
        return false;
    if (at >= 1 && start[at - 1] == 0x55 && find_link(start, at) == (int)at) { /* push %rbp */
        *above_sp = WORD;
        return true;
    }
    /* Go before 1.21: sub $N,%rsp; mov %rbp,N-8(%rsp); and then the link. N has 1 byte or 4. */
    for (u64 back = 4; back <= 15 && back <= at; back++) {
        const u8 *code = start + at - back;

        if ((back == 4 || back == 9) && memcmp(code, "\x48\x83\xec", 3) == 0 &&
            memcmp(code + 4, "\x48\x89\x6c\x24", 4) == 0) {
            *above_sp = code[3];
            return true;
        }
        if ((back == 7 || back == 12 || back == 15) && memcmp(code, "\x48\x81\xec", 3) == 0 &&
            memcmp(code + 7, "\x48\x89", 2) == 0 && (code[9] & 0x3f) == 0x2c) {
            *above_sp = (u32)read_i32(code + 3);
            return true;
        }
    }
    return false;
}

struct frame_shape machine_frame_shape(const struct code_view *code)
{
    struct frame_shape bare = {FORM_BARE, 0};

    if (code->at_pc && is_leaving(code->at_pc, &bare.above_sp))
        return bare;
    if (!code->at_start ||
        (code->into_function && find_link(code->at_start, code->into_function - 1) >= 0))
        return (struct frame_shape){FORM_LINKED};
    if (code->at_pc && (!code->into_function ||
                        has_made_room(code->at_start, code->into_function, &bare.above_sp)))
        return bare;
    return (struct frame_shape){FORM_UNLINKED};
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
