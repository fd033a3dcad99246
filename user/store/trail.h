/*
 * What a stream has said that its table of threads does not keep, and that is needed to begin or
 * end the stream at another time. The writer and the reader follow it alike.
 */
#pragma once

#include "base/alloc.h"
#include "records/event.h"
#include "records/stack.h"
#include "records/thread_clock.h"

struct trail {
    u64 id;      /* 0 until an event has announced the thread */
    i64 mark_ts; /* when its clocks' growth was last given */
    i64 cut_ts;  /* with `cut`: when an EVENT_PRESENT that was not recorded stood in for that */
    bool cut;
    struct sample held; /* the stack that it left the CPU with; `stack` may be NULL */
};

struct open_gap {
    i64 ts;
    i32 cpu;
};

/* All zeros is empty. */
struct trails {
    VEC(struct trail) threads; /* by index */
    VEC(struct open_gap) gaps;
    bool any_cut; /* so that reading a whole recording need not look at each trail */
};

void trails_free(struct trails *trails);
void trails_extend(struct trails *trails, u32 index);

INLINE struct trail *trail_of(struct trails *trails, const struct thread *thread)
{
    if (UNLIKELY(thread->index >= trails->threads.count))
        trails_extend(trails, thread->index);
    return &trails->threads.items[thread->index];
}

/* The announced thread that follows one, or with NULL the first; NULL after the last. */
struct thread *trails_next(struct trails *trails, const struct threads *threads,
                           const struct thread *after);

// NOLINTBEGIN(bugprone-macro-parentheses): `each` is a name to declare
#define trails_for_each(each, trails, threads) \
    for (struct thread *each = NULL; ((each) = trails_next(trails, threads, each));)
// NOLINTEND(bugprone-macro-parentheses)

void trails_follow_rare(struct trails *trails, const struct event *event);

/* Takes each event before threads_apply() does. */
INLINE void trails_follow(struct trails *trails, const struct event *event)
{
    if (event->type == EVENT_SWITCH) {
        if (event->thread) {
            struct trail *trail = trail_of(trails, event->thread);

            trail->mark_ts = event->ts;
            trail->held.stack = NULL;
        }
        if (event->sw.next)
            trail_of(trails, event->sw.next)->mark_ts = event->ts;
    } else if (event->type != EVENT_WAKE) {
        trails_follow_rare(trails, event);
    }
}

/* Notes an EVENT_PRESENT that was made up, from which the thread's next growth is to count. */
void trails_cut(struct trails *trails, const struct thread *thread, i64 ts);

void trail_clip(struct trail *trail, i64 ts, i64 *run_ns, i64 *queued_ns, i64 *throttled_ns);

/* Makes the growth in a recorded event count from any EVENT_PRESENT that was made up before it. */
INLINE void trails_clip(struct trails *trails, struct event *event)
{
    struct switch_event *sw = &event->sw;
    struct growth *growth = &event->present.growth;
    struct growth none = {0};
    struct trail *trail;

    if (!trails->any_cut)
        return;
    if (event->type == EVENT_SWITCH) {
        if (event->thread && UNLIKELY((trail = trail_of(trails, event->thread))->cut))
            trail_clip(trail, event->ts, &sw->prev_run_ns, &none.queued_ns, &none.throttled_ns);
        if (sw->next && UNLIKELY((trail = trail_of(trails, sw->next))->cut))
            trail_clip(trail, event->ts, &none.run_ns, &sw->next_queued_ns, &sw->next_throttled_ns);
    } else if (event->type == EVENT_PRESENT && (trail = trail_of(trails, event->thread))->cut) {
        trail_clip(trail, event->ts, &growth->run_ns, &growth->queued_ns, &growth->throttled_ns);
    }
}
