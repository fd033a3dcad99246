/* Follows who woke whom, from where, and what they were doing before. */
#include <string.h>

#include "views/stalls/finder.h"

/* From waking those who wait for its exit to being gone. */
#define EXITING_NS (100 * MILLISECOND)

/* How far a waker's stack sample may be from its wake-up. */
#define SAMPLE_NS (100 * MICROSECOND)

static bool may_join(const struct track *track, const struct identity *who,
                     const struct track *waker, const struct identity *waker_who)
{
    return waker->creator_id == track->id || waker_who->ppid == who->pid ||
           (who->tid == who->pid && who->pid == waker_who->pid);
}

static void woken_by_thread(struct stalls *stalls, struct track *track, const struct event *event)
{
    const struct thread *thread = event->wake.waker;
    struct track *waker = &stalls->tracks.items[thread->index];
    u32 older = (u32)min_i64(waker->waker_count, STALL_WAKERS - 1);

    track->woken_by[0].who = actor_of(&thread->who);
    memcpy(track->woken_by + 1, waker->woken_by, (STALL_WAKERS - 1) * sizeof(struct waker));
    track->waker_count += older;
    waker->wakee_index = event->thread->index;
    if (track->began != STATE_SLEEP)
        return;
    track->busy_since = waker->busy_since;
    track->waker_busy_ns = event->ts - max_i64(waker->busy_since, track->began_ts);
    track->waker_held_ns = waker->held_to - max_i64(waker->held_from, track->began_ts);
    if (waker->began == STATE_UNKNOWN)
        track->waker_busy_ns = 0;
    if (event->ts - track->began_ts >= NOTABLE_NS &&
        may_join(track, &event->thread->who, waker, &thread->who)) {
        waker->joiner_id = track->id;
        waker->joined_ts = event->ts;
    }
}

void wakers_on_wake(struct stalls *stalls, const struct event *event)
{
    const struct thread *waker = event->wake.waker;

    if (waker == event->thread)
        return;
    if (waker)
        track_of(stalls, waker);

    struct track *track = track_of(stalls, event->thread);

    /* One that was preempted on its way to sleep is runnable already. */
    if (track_is_waiting(track))
        return;
    track->woken_by[0] = (struct waker){event->ts, event->wake.context, {NO_ID, NO_ID}};
    track->waker_count = 1;
    track->waker_busy_ns = track->waker_held_ns = 0;
    if (track->began == STATE_SLEEP || track->began == STATE_UNKNOWN)
        track->busy_since = event->ts;
    if (waker)
        woken_by_thread(stalls, track, event);
    if (track_is_off(track))
        track->queued_ts = event->ts;
}

static bool is_no_join(struct stall *stall, const void *context)
{
    const struct identity *gone = context;

    return stall->state != STATE_SLEEP || !stall->waker_count ||
           stall->woken_by[0].who.tid != gone->tid;
}

/* Waiting for a child to finish is no stall. That it was that shows only when the child exits. */
void wakers_on_exit(struct stalls *stalls, const struct event *event)
{
    struct track *track = track_of(stalls, event->thread);
    const struct thread *joiner = threads_find(stalls->threads, track->joiner_id);

    if (track->joiner_id && !stalls->all_sleeps)
        worst_revise(stalls->worst, track->joiner_id,
                     max_i64(track->joined_ts, event->ts - EXITING_NS), is_no_join,
                     &event->thread->who);
    track_reset(track, 0);
    if (joiner) {
        track = track_of(stalls, joiner);
        if (track->woken_by[0].who.tid == event->thread->who.tid) {
            track->waker_busy_ns = track->waker_held_ns = 0;
            track->sleeps = track->slept_ns = 0;
        }
    }
}

static bool give_stack(struct stall *stall, const void *stack)
{
    stall->stack = stack;
    return true;
}

void wakers_on_stack(struct stalls *stalls, const struct event *event)
{
    struct track *track = track_of(stalls, event->thread);
    const struct sample *sample = event->sample;

    if (sample->waker) {
        struct waker *waker = &stalls->tracks.items[track->wakee_index].woken_by[0];

        if (waker->who.tid == event->thread->who.tid && event->ts - waker->ts <= SAMPLE_NS)
            waker->stack = sample->stack;
    } else if (sample->state != STATE_RUN) {
        track->stack = sample->stack;
        if (track->kept)
            worst_revise(stalls->worst, track->id, track->began_ts + 1, give_stack, sample->stack);
    }
}
