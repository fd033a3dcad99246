#include "views/thread_profile.h"

/*
 * Time that has no sample of its own is shared among a thread's stacks by their claims. A claim of
 * the first rank is an unbiased estimate. One of the second rank counts only where the thread has
 * no other: it comes from a short stretch that stood for itself alone.
 */
enum {
    CLAIM_RANKS = 2
};

struct spot {
    const struct profile_thread *name;
    const struct stack *stack;
    struct {
        i64 samples;
        i64 ns;
        i64 claims[CLAIM_RANKS];
    } in[STATE_COUNT];
};

static struct spot *spot_of(struct thread_profile *thread, const struct stack *stack)
{
    struct spot *spot = map_get(&thread->spots, (u64)stack);

    if (spot && spot->name == thread->name)
        return spot;
    spot = xcalloc(1, sizeof(*spot));
    spot->name = thread->name;
    spot->stack = stack;
    map_put(&thread->spots, (u64)stack, spot);
    *vec_add(&thread->in_order) = spot;
    return spot;
}

void thread_profile_sample(struct thread_profile *thread, const struct stack *stack, i64 weight)
{
    struct spot *spot = spot_of(thread, stack);

    spot->in[STATE_RUN].samples++;
    spot->in[STATE_RUN].claims[0] += weight;
}

void thread_profile_ran(struct thread_profile *thread, const i64 ns[STATE_COUNT])
{
    for (int state = 0; state < STATE_COUNT; state++)
        thread->unplaced_ns[state] += ns[state];
}

void thread_profile_stayed(struct thread_profile *thread, const i64 ns[STATE_COUNT],
                           const struct stack *stack, i64 weight)
{
    int longest = STATE_WAIT;
    i64 length = 0;

    for (int state = 0; state < STATE_COUNT; state++) {
        length += ns[state];
        longest = state > STATE_WAIT && ns[state] > ns[longest] ? state : longest;
    }
    if (!length)
        return;
    if (!stack) {
        i64 *sums = length < LONG_STRETCH_NS ? thread->unplaced_ns : thread->stackless_ns;

        for (int state = 0; state < STATE_COUNT; state++)
            sums[state] += ns[state];
        return;
    }

    struct spot *spot = spot_of(thread, stack);
    spot->in[longest].samples++;
    for (int state = 0; state < STATE_COUNT; state++) {
        /* Run time that was still owed, or whose switch was missed, is not this stack's. */
        if (state < STATE_WAIT) {
            thread->unplaced_ns[state] += ns[state];
            continue;
        }
        spot->in[state].ns += ns[state];
        if (length >= LONG_STRETCH_NS)
            continue;
        spot->in[state].claims[0] += ns[state] * clamp_i64(weight - 1, 0, LONG_STRETCH_NS);
        spot->in[state].claims[1] += ns[state];
    }
}

/* Rounds the running sum and not each share, so that the shares add up exactly. */
static bool share_out(struct thread_profile *thread, enum state state, int rank)
{
    i64 whole = 0, seen = 0, given = 0;

    vec_for_each (spot, &thread->in_order)
        whole += (*spot)->in[state].claims[rank];
    if (whole <= 0)
        return false;
    vec_for_each (spot, &thread->in_order) {
        seen += (*spot)->in[state].claims[rank];
        i64 share = share_of(thread->unplaced_ns[state], seen, whole) - given;
        (*spot)->in[state].ns += share;
        given += share;
    }
    return true;
}

static void add_entries(struct thread_profile *thread, struct profile *profile, enum state state)
{
    i64 stackless = thread->stackless_ns[state];

    if (!share_out(thread, state, 0) && !share_out(thread, state, 1))
        stackless += thread->unplaced_ns[state];
    vec_for_each (item, &thread->in_order) {
        const struct spot *spot = *item;
        i64 weight = profile->mode == PROFILE_CPU ? spot->in[state].claims[0] : spot->in[state].ns;

        if (weight || spot->in[state].samples)
            *vec_add(&profile->entries) = (struct profile_entry){spot->name, spot->stack, state,
                                                                 spot->in[state].samples, weight};
    }
    if (stackless)
        *vec_add(&profile->entries) =
            (struct profile_entry){thread->name, NULL, state, 0, stackless};
}

void thread_profile_finish(struct thread_profile *thread, struct profile *profile)
{
    int first = profile && profile->mode == PROFILE_OFF_CPU ? STATE_WAIT : STATE_RUN;

    for (int state = first; profile && state < STATE_COUNT; state++)
        add_entries(thread, profile, state);
    vec_for_each (spot, &thread->in_order)
        free(*spot);
    vec_free(&thread->in_order);
    map_free(&thread->spots, NULL);
    *thread = (struct thread_profile){0};
}
