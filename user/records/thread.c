#include "records/thread.h"

#include "base/alloc.h"
#include "records/event.h"

struct threads {
    struct map by_id;
    VEC(struct thread *) by_index;
    VEC(u32) free_indexes;
    int open_gaps;
};

const char *state_name(enum state state)
{
    static const char *const names[] = {"run",   "stolen",  "wait", "throttled",
                                        "sleep", "blocked", "dead"};

    return (size_t)state < COUNT_OF(names) ? names[state] : "unknown";
}

struct threads *threads_new(void)
{
    return xcalloc(1, sizeof(struct threads));
}

void threads_free(struct threads *threads)
{
    if (!threads)
        return;
    map_free(&threads->by_id, free);
    vec_free(&threads->by_index);
    vec_free(&threads->free_indexes);
    free(threads);
}

struct thread *threads_find(const struct threads *threads, u64 id)
{
    return map_get(&threads->by_id, id);
}

struct thread *threads_add(struct threads *threads, const struct identity *who)
{
    struct thread *thread = xcalloc(1, sizeof(*thread));

    thread->who = *who;
    thread->state = STATE_UNKNOWN;
    thread->cpu = -1;
    if (threads->free_indexes.count) {
        thread->index = threads->free_indexes.items[--threads->free_indexes.count];
        threads->by_index.items[thread->index] = thread;
    } else {
        thread->index = threads->by_index.count;
        *vec_add(&threads->by_index) = thread;
    }
    map_put(&threads->by_id, who->id, thread);
    return thread;
}

void threads_remove(struct threads *threads, struct thread *thread)
{
    map_remove(&threads->by_id, thread->who.id);
    threads->by_index.items[thread->index] = NULL;
    *vec_add(&threads->free_indexes) = thread->index;
    free(thread);
}

u32 threads_limit(const struct threads *threads)
{
    return threads->by_index.count;
}

struct thread *threads_at(const struct threads *threads, u32 index)
{
    return threads->by_index.items[index];
}

bool threads_in_gap(const struct threads *threads)
{
    return threads->open_gaps > 0;
}

/* During a gap, a thread that is off a CPU may be running on the one whose events are missing. */
static void enter(const struct threads *threads, struct thread *thread, enum state state,
                  const struct event *event)
{
    if (!thread)
        return;
    thread->state = threads->open_gaps && state < STATE_DEAD ? STATE_UNKNOWN : state;
    thread->since = event->ts;
    thread->cpu = event->cpu;
}

static void open_gap(struct threads *threads, const struct event *event)
{
    if (threads->open_gaps++)
        return;
    map_for_each (entry, &threads->by_id) {
        struct thread *thread = entry->value;

        thread->state = STATE_UNKNOWN;
        thread->since = event->ts;
    }
}

void threads_apply(struct threads *threads, const struct event *event)
{
    struct thread *thread = event->thread;

    switch (event->type) {
    case EVENT_SWITCH:
        enter(threads, thread, event->sw.prev_state, event);
        enter(threads, event->sw.next, STATE_RUN, event);
        break;
    case EVENT_WAKE:
        if (thread->state == STATE_SLEEP || thread->state == STATE_BLOCKED) {
            thread->state = STATE_WAIT;
            thread->since = event->ts;
        }
        break;
    case EVENT_MIGRATE:
        thread->cpu = event->migrate.to;
        break;
    case EVENT_FORK:
        enter(threads, thread, STATE_SLEEP, event);
        break;
    case EVENT_PRESENT:
        if (thread->state != event->present.state || thread->state == STATE_UNKNOWN)
            enter(threads, thread, event->present.state, event);
        break;
    case EVENT_EXEC:
    case EVENT_CHANGE:
        /* Unless neighbours are traced too, nothing was heard of it while it was one. */
        if (event->next->selected != thread->who.selected)
            enter(threads, thread, STATE_UNKNOWN, event);
        thread->who = *event->next;
        break;
    case EVENT_EXIT:
        threads_remove(threads, thread);
        break;
    case EVENT_GAP:
        open_gap(threads, event);
        break;
    case EVENT_LOST:
        threads->open_gaps -= event->lost.closes_gap && threads->open_gaps;
        break;
    default:
        break;
    }
}
