/* What unwinding must know of the processor. x86_64.c is its one implementation. */
#pragma once

#include "stack_record.h"
#include "stacks/runtime.h"

/* Registers go by their DWARF numbers, which are below this. */
#define MAX_REGISTERS 17

struct registers {
    u64 value[MAX_REGISTERS];
    u32 known; /* a bit for each */
};

/* False when the register is not known. */
INLINE bool register_plus(const struct registers *registers, u64 number, u64 offset, u64 *sum)
{
    if (number >= MAX_REGISTERS || !(registers->known >> number & 1))
        return false;
    *sum = registers->value[number] + offset;
    return true;
}

extern const int machine_elf_type;
extern const int machine_pc;
extern const int machine_sp;
extern const int machine_fp;
extern const u32 machine_callee_saved;

/*
 * Unpacks what the kernel saved; `native` is in the machine's own numbering. False for a thread in
 * another mode, such as 32 bits, whose stack cannot be unwound.
 */
bool machine_unpack(const u64 saved[SAVED_REGISTER_WORDS], struct registers *registers,
                    u64 native[MAX_REGISTERS]);

u64 machine_saved_pc(const u64 saved[SAVED_REGISTER_WORDS]);

/* How much code is looked at before and after an address, and from the start of its function. */
#define CODE_NEAR 8
#define CODE_FROM_START 1024

/* Whether the code that ends at `address` is a call. `target` is 0 when it is an indirect one. */
bool machine_is_call(const u8 before[CODE_NEAR], u64 address, u64 *target);

/* The address of the slot that the PLT entry at `address` jumps through, or 0. */
u64 machine_plt_slot(const u8 *entry, size_t size, u64 address);

/* The code around an address that has no unwind table. */
struct code_view {
    const u8 *at_pc;    /* CODE_NEAR bytes; NULL for a frame that is in a call */
    const u8 *at_start; /* CODE_FROM_START bytes; NULL when its function is not known */
    u64 into_function;
};

enum frame_form {
    FORM_LINKED,   /* the frame pointer leads to the caller's, and to the return address */
    FORM_BARE,     /* the return address is `above_sp` bytes above the stack pointer */
    FORM_UNLINKED, /* the function keeps no frame pointer, or has not set it yet */
};

struct frame_shape {
    enum frame_form form;
    u32 above_sp;
};

struct frame_shape machine_frame_shape(const struct code_view *code);

/* Each moves the cursor to the caller, or returns false. */
bool machine_step_linked(struct cursor *cursor, const struct stack_bytes *stack);
bool machine_step_bare(struct cursor *cursor, const struct stack_bytes *stack, u64 above_sp);
