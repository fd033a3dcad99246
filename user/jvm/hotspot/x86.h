/* Decodes x86-64 instructions as far as following the stack pointer needs. */
#pragma once

#include "types.h"

#define X86_LONGEST 15

/* As instructions number them. */
enum x86_register {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    NO_REGISTER,
};

struct instruction {
    int length;
    /* With its map above the low byte: 0x1NN follows 0F. Vector ones are above 0x800. */
    int opcode;
    bool wide; /* 64-bit operands */
    int reg;   /* of the ModRM byte, or else of the opcode's low bits */
    int rm;    /* the other operand, where that is a register */
    int base;  /* of the other operand, where that is memory at base + displacement */
    i64 displacement;
    i64 immediate;
};

/* False for what is no instruction. */
bool x86_decode(const u8 bytes[X86_LONGEST], struct instruction *instruction);
