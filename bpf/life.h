/*
 * A life is the time for which a thread is accounted for under one selection and one cgroup. These
 * begin it, describe it to the loader, and end it.
 */
#pragma once

#include "filter.h"
#include "stretch.h"

int life_describe(const struct thread *thread, const struct track *track,
                  struct thread_message *message);

/* A description in the ring, since one is too large for the stack. Follow with life_send(). */
INLINE struct thread_message *life_message(const struct thread *thread, const struct track *track)
{
    if (!shared.started)
        return NULL;

    struct thread_message *message = bpf_ringbuf_reserve(&ring, sizeof(*message), 0);

    if (message)
        life_describe(thread, track, message);
    else
        __sync_fetch_and_add(&shared.lost_threads, 1);
    return message;
}

INLINE void life_send(struct thread_message *message, enum thread_news news, i64 ts)
{
    message->news = news;
    message->ts = ts;
    bpf_ringbuf_submit(message, ring_wake_flag(0));
}

/* What a life begins with. */
struct birth {
    u64 task;
    i64 ts;
    u64 cgroup;
    bool selected;
    bool newborn;
};

int life_begin(struct thread *thread, const struct birth *birth);

/*
 * With no switch hook, nothing sees a thread become a zombie. This tells the loader when to look.
 */
INLINE void life_note_exit(struct thread *thread)
{
    struct track *track = !settings.switches && thread->living ? thread_track(thread) : NULL;

    if (track && track->selected && !__sync_lock_test_and_set(&thread->exiting, 1))
        __sync_fetch_and_add(&shared.exiting, 1);
}

/* Ends a life at the thread's last switch. */
int life_bury(struct thread *thread, struct track *track, i64 now);

/* Ends a life at any other time. Its open stretch goes with the message. */
int life_end(struct thread *thread, enum thread_news news, i64 now);
