/* The seam through which a language runtime adds its own frames to the native unwinder. */
#pragma once

#include "records/stack.h"

/* The registers that unwinding carries from frame to frame. */
struct cursor {
    u64 pc;
    u64 sp;
    u64 fp;
    bool interrupted; /* pc is the next instruction to run, not a return address */
    /* The general registers in the machine's own numbering, while pc is the sampled one; or NULL.
     */
    const u64 *registers;
};

/* The copy of a thread's stack, from address `base` up. */
struct stack_bytes {
    u64 base;
    const u8 *bytes;
    size_t size;
    i64 taken_ns; /* when it was copied, by now_ns() */
};

/* False when the word is outside the copy. */
INLINE bool stack_word(const struct stack_bytes *stack, u64 address, u64 *word)
{
    if (stack->size < sizeof(*word) || address - stack->base > stack->size - sizeof(*word))
        return false;
    __builtin_memcpy(word, stack->bytes + (address - stack->base), sizeof(*word));
    return true;
}

enum step {
    STEP_NOT_MINE, /* the pc is not in this runtime's code */
    STEP_DONE,     /* the cursor is at the caller */
    STEP_LOST,     /* the caller cannot be found: the stack is cut here */
};

/* Takes one frame, innermost first, and copies its strings. */
typedef void frame_taker(void *context, const struct frame *frame);

/* One runtime in one process. */
struct runtime {
    /*
     * Tried for each pc that lies in no mapped ELF file. Gives its frames, and steps past them. The
     * stack pointer must grow, except from an interrupted pc.
     */
    enum step (*step)(struct runtime *runtime, struct cursor *cursor,
                      const struct stack_bytes *stack, frame_taker *take, void *context);
    void (*free)(struct runtime *runtime);
};

/* A file that a process has mapped. */
struct runtime_module {
    int pid;
    const char *path;
    u64 bias; /* add to an address in the file to get one in the process */
    /* The address in the process of a data or function symbol, or 0. Only during the open call. */
    u64 (*symbol)(const struct runtime_module *module, const char *name);
    void *context;
};

/* Offered each executable file of a sampled process, once. NULL when it is not HotSpot's. */
struct runtime *hotspot_open(const struct runtime_module *module);
