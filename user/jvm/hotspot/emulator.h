/*
 * Generated code has no unwind tables, and a sample can catch it with half a frame. But every path
 * through it leaves the stack in order. So this follows one path forward from the sampled pc, on
 * paper, until it comes to a place where the frame's shape is known.
 *
 * Only moves between the stack and the registers are modelled, and no condition is evaluated: a
 * branch falls through the first time and is taken the next, which gets out of loops.
 */
#pragma once

#include "jvm/hotspot/code_cache.h"
#include "jvm/hotspot/x86.h"

#define EMULATOR_STORES 64

/* A value that may be unknown. */
struct word {
    u64 value;
    bool known;
};

struct emulator {
    const struct stack_bytes *stack;
    u64 pc;
    struct word registers[NO_REGISTER + 1];
    struct word jump_target; /* after HALT_JUMP_REGISTER */
    int last_popped;
    int steps;
    u64 branches[8];
    int store_count;
    struct {
        u64 address;
        struct word word;
    } stores[EMULATOR_STORES];
};

/* Why it stopped. It can be run on after the first two. */
enum halt {
    HALT_CALL,      /* pc is the return address */
    HALT_LEAVE,     /* just after it */
    HALT_RETURN,    /* the return address is on top of the stack */
    HALT_JUMP_AWAY, /* to another blob */
    HALT_JUMP_REGISTER,
    HALT_JUMP_MEMORY,
    HALT_STUCK, /* at a trap, or out of steps */
    HALT_NONE,
};

void emulator_start(struct emulator *emulator, const struct cursor *cursor,
                    const struct stack_bytes *stack);

/* Runs within `blob`, for at most `most_steps` instructions since the start. */
enum halt emulator_run(struct emulator *emulator, struct jvm *jvm, const struct blob *blob,
                       int most_steps);

/* The stack, as the instructions so far have left it. */
struct word emulator_load(const struct emulator *emulator, struct word address);

INLINE struct word word_plus(struct word word, u64 amount)
{
    return (struct word){word.value + amount, word.known};
}
