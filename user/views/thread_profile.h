/* One thread's part of a profile, while it is being made. */
#pragma once

#include "views/profile.h"

/* A stretch off the CPU that is at least this long always has a sample, unless that was lost. */
#define LONG_STRETCH_NS MILLISECOND

/* All zeros is empty. */
struct thread_profile {
    struct profile_thread *name; /* that of its present program, for what is added next */
    struct map spots;
    VEC(struct spot *) in_order;
    i64 unplaced_ns[STATE_COUNT];  /* to be shared among its samples */
    i64 stackless_ns[STATE_COUNT]; /* not to be shared */
};

/* A sample on the CPU. */
void thread_profile_sample(struct thread_profile *thread, const struct stack *stack, i64 weight);

/* A stretch on the CPU. */
void thread_profile_ran(struct thread_profile *thread, const i64 ns[STATE_COUNT]);

/* A stretch off the CPU, with the stack and weight of its sample; `stack` is NULL with none. */
void thread_profile_stayed(struct thread_profile *thread, const i64 ns[STATE_COUNT],
                           const struct stack *stack, i64 weight);

/* Turns all of it into entries of the profile, and leaves it empty. NULL only empties it. */
void thread_profile_finish(struct thread_profile *thread, struct profile *profile);
