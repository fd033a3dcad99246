/* A profile: how much time each thread spent under each stack, in each state. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"
#include "records/stack.h"

enum profile_mode {
    PROFILE_CPU,
    PROFILE_OFF_CPU,
    PROFILE_WALL,
};

/* Which frames a profile keeps. */
enum frame_choice {
    FRAMES_ALL,
    FRAMES_USER,
    FRAMES_KERNEL,
    FRAMES_JAVA,
};

/* Indexed by the enums above, and ended by NULL. */
extern const char *const profile_mode_names[];
extern const char *const frame_choice_names[];

/* A thread from one exec to the next, under the last name that it had. */
struct profile_thread {
    i32 pid;
    i32 tid;
    const char *comm;
    const char *process;
};

struct profile_entry {
    const struct profile_thread *thread;
    const struct stack *stack; /* NULL for time that has none */
    enum state state;
    i64 samples;
    i64 weight; /* nanoseconds, unless the profile has a unit */
};

struct profile_loss {
    const char *what;
    i64 count; /* may be UNMEASURED */
};

/* All zeros but for the mode is empty. Its frames belong to the source that it was made from. */
struct profile {
    enum profile_mode mode;
    enum frame_choice frames;
    const char *unit; /* what the weights count, such as "page-faults"; NULL for time */
    i64 realtime_ns;  /* of its start; this and dur_ns may be UNMEASURED */
    i64 dur_ns;
    i64 gap_ns; /* the part of it in which events were missing */
    VEC(struct profile_entry) entries;
    VEC(struct profile_loss) losses;

    VEC(struct profile_thread *) threads;
    struct stack_pool pool;
    struct map chosen; /* a stack, to what `frames` leaves of it */
};

struct profile_sums {
    i64 samples;
    i64 cut_samples;
    i64 weight;
    i64 cut_weight;
    i64 stackless_weight; /* stolen time, which never has a stack, is not in it */
    i64 by_state[STATE_COUNT];
};

void profile_free(struct profile *profile);

struct profile_thread *profile_add_thread(struct profile *profile);
void profile_add_loss(struct profile *profile, const char *what, i64 count);

/* What the profile's choice of frames leaves of a stack. Equal results have equal addresses. */
const struct stack *profile_choose_frames(struct profile *profile, const struct stack *stack);

/* Adds up the entries that have come to have the same thread, state and stack. */
void profile_merge_entries(struct profile *profile);

/* The profile's own copy of a text. */
const char *profile_text(struct profile *profile, const char *text);

struct profile_sums profile_sum(const struct profile *profile);

/* Checks that two profiles have one unit; `normalize` gives them one total. Returns 0 or FAILED. */
int profile_align(struct profile *profile, struct profile *baseline, bool normalize);

/* `total` * `part` / `whole`, without overflow. */
INLINE i64 share_of(i64 total, i64 part, i64 whole)
{
    return whole > 0 ? (i64)((__int128)total * part / whole) : 0;
}
