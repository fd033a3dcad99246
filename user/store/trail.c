#include "store/trail.h"

void trails_free(struct trails *trails)
{
    vec_free(&trails->threads);
    vec_free(&trails->gaps);
}

void trails_extend(struct trails *trails, u32 index)
{
    while (trails->threads.count <= index)
        *vec_add(&trails->threads) = (struct trail){0};
}

struct thread *trails_next(struct trails *trails, const struct threads *threads,
                           const struct thread *after)
{
    for (u32 index = after ? after->index + 1 : 0; index < threads_limit(threads); index++) {
        struct thread *thread = threads_at(threads, index);

        if (thread && trail_of(trails, thread)->id == thread->who.id)
            return thread;
    }
    return NULL;
}

static void announce(struct trail *trail, const struct event *event)
{
    if (trail->id != event->thread->who.id)
        *trail = (struct trail){.id = event->thread->who.id};
    if (!trail->cut)
        trail->mark_ts = event->ts;
    if (event->type == EVENT_PRESENT && event->present.state != event->thread->state)
        trail->held.stack = NULL;
}

static void close_gap(struct trails *trails, i32 cpu)
{
    size_t at = 0;

    if (!trails->gaps.count)
        return;
    while (at < trails->gaps.count - 1 && trails->gaps.items[at].cpu != cpu)
        at++;
    trails->gaps.items[at] = trails->gaps.items[--trails->gaps.count];
}

void trails_follow_rare(struct trails *trails, const struct event *event)
{
    const struct thread *thread = event->thread;

    if (event->type == EVENT_PRESENT || event->type == EVENT_FORK) {
        announce(trail_of(trails, thread), event);
    } else if (event->type == EVENT_EXIT) {
        *trail_of(trails, thread) = (struct trail){0};
    } else if (event->type == EVENT_STACK) {
        if (thread && event->sample->state != STATE_RUN && !event->sample->waker)
            trail_of(trails, thread)->held = *event->sample;
    } else if (event->type == EVENT_GAP) {
        *vec_add(&trails->gaps) = (struct open_gap){event->ts, event->cpu};
    } else if (event->type == EVENT_LOST && event->lost.closes_gap) {
        close_gap(trails, event->cpu);
    }
}

void trails_cut(struct trails *trails, const struct thread *thread, i64 ts)
{
    struct trail *trail = trail_of(trails, thread);

    trail->cut = ts > trail->mark_ts;
    trail->cut_ts = ts;
    trails->any_cut |= trail->cut;
}

static i64 scale(i64 value, i64 part, i64 whole)
{
    return whole > part ? (i64)((__int128)value * part / whole) : value;
}

/*
 * Takes from a growth what came before the EVENT_PRESENT that was made up. Time in a queue is the
 * end of a stretch off the CPU; stolen and throttled time may be anywhere in theirs.
 */
void trail_clip(struct trail *trail, i64 ts, i64 *run_ns, i64 *queued_ns, i64 *throttled_ns)
{
    i64 after = max_i64(ts - trail->cut_ts, 0);

    trail->cut = false;
    if (trail->cut_ts <= trail->mark_ts)
        return;
    *run_ns = scale(*run_ns, after, ts - trail->mark_ts);
    *throttled_ns = scale(*throttled_ns, after, *queued_ns);
    *queued_ns = min_i64(*queued_ns, after);
}
