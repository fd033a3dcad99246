/* Stacks with their names resolved, and the samples that refer to them. */
#pragma once

#include "account.h"
#include "base/map.h"

enum frame_kind {
    FRAME_KERNEL,
    FRAME_NATIVE,
    FRAME_INLINED,
    FRAME_JIT,
    FRAME_INTERPRETED,
    FRAME_UNKNOWN,
};

/* A source interns frames and stacks: equal ones have equal addresses while they last. */
struct frame {
    const char *name;   /* "module+0x1a2b" where there is no symbol; Java: pkg.Class.method */
    const char *module; /* may be NULL */
    const char *file;   /* may be NULL */
    i32 line;           /* 0: unknown */
    u16 kind;           /* enum frame_kind */
    u16 java;           /* 1 for a Java method */
};

struct stack {
    u32 depth;
    u32 cut;                      /* 1 when the unwinder did not reach the thread's entry point */
    const struct frame *frames[]; /* leaf first */
};

/*
 * Where event->thread was.
 *
 * STATE_RUN: a perf sample, which stands for `weight` events (nanoseconds, for a clock).
 *
 * STATE_WAIT, _THROTTLED, _SLEEP, _BLOCKED: where it stayed during a stretch off the CPU. The
 * sample comes after the switch that begins the stretch (or the thread's first EVENT_PRESENT) and
 * no later than just after the switch that ends it, before the thread next leaves a CPU. Durations
 * come from the switches. `weight` is 1, or N when it was taken for one in N stretches as short as
 * this one, which is then under 1 ms. If a stretch has two samples, the later one counts.
 *
 * A waker's sample has STATE_RUN and weight 0. It comes just after the EVENT_WAKE that it caused,
 * if both threads are selected and the one that it woke had been off the CPU for 1 ms.
 */
struct sample {
    const struct stack *stack;
    enum state state;
    bool waker; /* the stack of a thread as it woke another, for `why`: not part of a profile */
    i64 weight;
    const char *event; /* perf's name for what a STATE_RUN sample counts; NULL for a clock */
};

/* Indexed by enum frame_kind, and ended by NULL. */
extern const char *const frame_kind_names[];

/* Owns frames, stacks and their strings, each once. All zeros is empty. */
struct stack_pool {
    struct map texts;
    struct map frames;
    struct map stacks;
    size_t kept; /* stacks, by the last sweep for those that have no user */
};

/* The pool's copy of a frame. The strings of `frame` need last only for the call. */
const struct frame *pool_frame(struct stack_pool *pool, const struct frame *frame);

/* The pool's stack of these frames, which are the pool's own, leaf first. It gains a user. */
const struct stack *pool_stack(struct stack_pool *pool, const struct frame *const *frames,
                               u32 depth, bool cut);

/*
 * For a stack from pool_stack(), on any thread. One that has lost its last user is freed in time.
 * Each sample of a live source is a user, so a reader that releases none may keep every stack.
 */
void stack_hold(const struct stack *stack);
void stack_release(const struct stack *stack);

/* The pool is then empty. */
void pool_free(struct stack_pool *pool);
