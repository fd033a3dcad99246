/* The state of the stall finder. follow.c and wakers.c keep it; judge.c makes stalls of it. */
#pragma once

#include "views/stalls/blame.h"
#include "views/stalls/worst.h"

#define NO_PARTY (~0U)

/* A wake-up can be seen just before the switch that puts the thread to sleep. */
#define EARLY_WAKE_NS (50 * MICROSECOND)

/* What is known of one thread. */
struct track {
    u64 id;
    u32 party;

    /* Its stretch off the CPU. With STATE_RUN or STATE_UNKNOWN there is none. */
    enum state began;
    bool cut_start;
    i32 cpu; /* where it is queued */
    i64 began_ts;
    i64 queued_ts;        /* when it became runnable, or UNMEASURED */
    struct growth growth; /* as the kernel has counted so far */
    i64 blamed_ts;        /* `blame` covers the wait up to here, or this is UNMEASURED */
    struct blame blame;
    const struct stack *stack;
    u64 allowed; /* as in the last switch that said */
    i32 allowed_from;

    /* What tells its idle sleeps from the others, and those of the threads that it wakes. */
    i64 busy_since; /* since when it, or the chain that woke it, has not been asleep */
    i64 held_from;  /* its latest notable stall */
    i64 held_to;
    i64 waker_busy_ns; /* in its latest sleep */
    i64 waker_held_ns;
    i64 sleeps;
    i64 slept_ns;

    u64 creator_id;
    u64 joiner_id; /* a thread that it woke, and that may have waited for its exit */
    i64 joined_ts;
    u32 wakee_index; /* the last that it woke */
    bool kept;       /* its latest stretch gave a stall that is among the worst */
    u32 waker_count;
    struct waker woken_by[STALL_WAKERS];
};

struct stalls {
    const struct run *run;
    const struct threads *threads;
    bool all_sleeps;
    int open_gaps;
    int cpus;
    struct history *histories;
    VEC(struct track) tracks; /* by the thread's index */
    struct blamer blamer;
    struct blame blame; /* of the wait being judged */
    struct delays *delays;
    struct worst *worst;
};

INLINE bool track_is_off(const struct track *track)
{
    return track->began != STATE_RUN && track->began != STATE_UNKNOWN;
}

INLINE bool track_is_waiting(const struct track *track)
{
    return track_is_off(track) && track->queued_ts != UNMEASURED;
}

INLINE void track_reset(struct track *track, u64 id)
{
    vec_free(&track->blame.shares);
    *track = (struct track){.id = id, .party = NO_PARTY, .began = STATE_UNKNOWN};
}

/* The first call for a thread can move all tracks. */
INLINE struct track *track_of(struct stalls *stalls, const struct thread *thread)
{
    while (UNLIKELY(thread->index >= stalls->tracks.count))
        *vec_add(&stalls->tracks) = (struct track){.began = STATE_UNKNOWN};

    struct track *track = &stalls->tracks.items[thread->index];

    if (UNLIKELY(track->id != thread->who.id))
        track_reset(track, thread->who.id);
    return track;
}

INLINE u32 track_party(struct stalls *stalls, struct track *track, const struct identity *who)
{
    if (UNLIKELY(track->party == NO_PARTY))
        track->party = delays_join(stalls->delays, who);
    return track->party;
}

/* Ends a thread's stretch off the CPU at `ts`. With `cut`, it goes on unseen. */
void stalls_judge(struct stalls *stalls, const struct thread *thread, i64 ts, bool cut);

void wakers_on_wake(struct stalls *stalls, const struct event *event);
void wakers_on_exit(struct stalls *stalls, const struct event *event);
void wakers_on_stack(struct stalls *stalls, const struct event *event);
