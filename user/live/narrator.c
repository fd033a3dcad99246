#include "live/narrator.h"

#include <string.h>

/* What the loader keeps beside each thread. */
struct note {
    struct growth told; /* the part of its open stretch that an EVENT_PRESENT has given */
    i64 heard_ts;       /* of the latest message that named it */
};

struct narrator {
    struct threads *threads;
    struct cgroups *cgroups;
    const struct settings *settings;
    VEC(struct note) notes; /* by thread->index */
    struct map foreseen;    /* by id: struct thread_message */
    VEC(struct event) queue;
    size_t given;
    struct identity next_identity;
};

struct narrator *narrator_new(struct cgroups *cgroups, const struct settings *settings)
{
    struct narrator *narrator = xcalloc(1, sizeof(*narrator));

    narrator->threads = threads_new();
    narrator->cgroups = cgroups;
    narrator->settings = settings;
    return narrator;
}

void narrator_free(struct narrator *narrator)
{
    if (!narrator)
        return;
    threads_free(narrator->threads);
    vec_free(&narrator->notes);
    map_free(&narrator->foreseen, free);
    vec_free(&narrator->queue);
    free(narrator);
}

struct threads *narrator_threads(const struct narrator *narrator)
{
    return narrator->threads;
}

void narrator_foresee(struct narrator *narrator, const struct thread_message *message)
{
    struct thread_message *copy = map_get(&narrator->foreseen, message->id);

    if (!copy) {
        copy = xcalloc(1, sizeof(*copy));
        map_put(&narrator->foreseen, message->id, copy);
    }
    if (copy->news != THREAD_EXIT)
        *copy = *message;
}

void narrator_overlook(struct narrator *narrator, const struct thread_message *message)
{
    const struct thread_message *copy = map_get(&narrator->foreseen, message->id);

    if (copy && copy->news == message->news)
        free(map_remove(&narrator->foreseen, message->id));
}

static struct event *queue(struct narrator *narrator, enum event_type type, i64 ts, int cpu,
                           struct thread *thread)
{
    struct event *event = vec_add(&narrator->queue);

    *event = (struct event){.type = type, .cpu = cpu, .ts = ts, .thread = thread};
    return event;
}

static struct note *note_of(struct narrator *narrator, const struct thread *thread)
{
    return &narrator->notes.items[thread->index];
}

static struct thread *add(struct narrator *narrator, const struct identity *who, i64 ts)
{
    struct thread *thread = threads_add(narrator->threads, who);

    vec_reserve(&narrator->notes, thread->index + 1);
    *note_of(narrator, thread) = (struct note){.heard_ts = ts};
    return thread;
}

/* A thread that is outside our pid namespace, or whose birth was lost. */
static struct thread *introduce(struct narrator *narrator, u64 id, i64 ts)
{
    const struct thread_message *message = map_get(&narrator->foreseen, id);
    struct identity who = {id, NO_ID, NO_ID, NO_ID, -1U, "[unknown]", "[unknown]"};

    if (message)
        who = identity_from(message, narrator->cgroups);

    struct thread *thread = add(narrator, &who, ts);

    queue(narrator, EVENT_PRESENT, ts, -1, thread)->present.state = STATE_UNKNOWN;
    return thread;
}

static struct thread *find(struct narrator *narrator, u64 id, i64 ts)
{
    struct thread *thread = id ? threads_find(narrator->threads, id) : NULL;

    return thread || !id ? thread : introduce(narrator, id, ts);
}

/* Takes what has been told of a thread's stretch, which a switch has now closed. */
static struct growth take_told(struct narrator *narrator, const struct thread *thread)
{
    struct growth told = {0};

    if (thread) {
        struct note *note = note_of(narrator, thread);

        if (thread->state != STATE_UNKNOWN)
            told = note->told;
        note->told = (struct growth){0};
    }
    return told;
}

static void tell_switch(struct narrator *narrator, const struct switch_message *message, i64 ts,
                        int cpu)
{
    struct thread *prev = find(narrator, message->prev, ts);
    struct thread *next = find(narrator, message->next, ts);
    struct growth prev_told = take_told(narrator, prev);
    struct growth next_told = take_told(narrator, next);
    struct switch_event *event =
        &queue(narrator, EVENT_SWITCH, ts, cpu < 0 ? message->cpu : cpu, prev)->sw;

    event->next = next;
    event->prev_state = message->prev_state;
    event->voluntary = message->voluntary;
    event->prev_run_ns = max_i64(message->prev_run_ns - prev_told.run_ns, 0);
    event->next_queued_ns = max_i64(message->next_queued_ns - next_told.queued_ns, 0);
    if (message->head.size == sizeof(*message)) {
        event->next_throttled_ns = clamp_i64(message->next_throttled_ns - next_told.throttled_ns, 0,
                                             event->next_queued_ns);
        event->next_allowed = message->next_allowed;
    }
}

static void tell_wake(struct narrator *narrator, const struct wake_message *message, i64 ts,
                      int cpu)
{
    struct thread *thread = find(narrator, message->id, ts);
    struct thread *waker = find(narrator, message->waker, ts);
    struct event *event = queue(narrator, EVENT_WAKE, ts, cpu, thread);

    event->wake.waker = waker;
    /* The idle task wakes threads only for interrupts that it handles by polling. */
    event->wake.context = waker || message->context ? message->context : WAKE_BY_IRQ;
}

static void tell_migrate(struct narrator *narrator, const struct migrate_message *message, i64 ts,
                         int cpu)
{
    struct event *event = queue(narrator, EVENT_MIGRATE, ts, cpu, find(narrator, message->id, ts));

    event->migrate.from = message->from;
    event->migrate.to = message->to;
}

/* Gives a thread's state, and what its open stretch has spent beyond what was told before. */
static void present(struct narrator *narrator, struct thread *thread,
                    const struct open_stretch *open, i64 ts)
{
    bool follows = narrator->settings->switches && !narrator->settings->min_wait_ns;
    struct event *event = queue(narrator, EVENT_PRESENT, ts, open->cpu, thread);
    struct growth *told = &note_of(narrator, thread)->told;
    struct growth spent = {open->ns[STATE_RUN], open->ns[STATE_WAIT] + open->ns[STATE_THROTTLED],
                           open->ns[STATE_THROTTLED]};

    event->present.state = follows && open->state < STATE_DEAD ? open->state : STATE_UNKNOWN;
    if (event->present.state == STATE_UNKNOWN)
        return;
    if (thread->state != STATE_UNKNOWN) {
        struct growth *growth = &event->present.growth;

        growth->run_ns = max_i64(spent.run_ns - told->run_ns, 0);
        growth->queued_ns = max_i64(spent.queued_ns - told->queued_ns, 0);
        growth->throttled_ns =
            clamp_i64(spent.throttled_ns - told->throttled_ns, 0, growth->queued_ns);
    }
    *told = spent;
}

static bool same_identity(const struct identity *a, const struct identity *b)
{
    return a->tid == b->tid && a->uid == b->uid && a->cgroup == b->cgroup &&
           a->selected == b->selected && !strcmp(a->comm, b->comm) &&
           !strcmp(a->process, b->process);
}

static void change(struct narrator *narrator, enum event_type type, struct thread *thread,
                   const struct identity *who, i64 ts, int cpu)
{
    if (type == EVENT_CHANGE && same_identity(&thread->who, who))
        return;
    narrator->next_identity = *who;
    queue(narrator, type, ts, cpu, thread)->next = &narrator->next_identity;
}

static void tell_thread(struct narrator *narrator, const struct thread_message *message, i64 ts)
{
    struct identity who = identity_from(message, narrator->cgroups);
    struct thread *thread = threads_find(narrator->threads, who.id);
    enum thread_news news = message->news;

    if (news == THREAD_PRESENT || news == THREAD_EXIT)
        narrator_overlook(narrator, message);
    if (!thread) {
        thread = add(narrator, &who, ts);
        if (news != THREAD_FORK && news != THREAD_PRESENT && news != THREAD_RESUME)
            queue(narrator, EVENT_PRESENT, ts, -1, thread)->present.state = STATE_UNKNOWN;
    }
    note_of(narrator, thread)->heard_ts = ts;

    switch (news) {
    case THREAD_PRESENT:
        /* A snapshot is read after its time, so its names count only where ours may be stale. */
        if (thread->state == STATE_UNKNOWN)
            change(narrator, EVENT_CHANGE, thread, &who, ts, -1);
        present(narrator, thread, &message->at_cut, ts);
        break;
    case THREAD_FORK:
        queue(narrator, EVENT_FORK, ts, message->cpu, thread)->parent =
            threads_find(narrator->threads, message->parent);
        break;
    case THREAD_EXEC:
    case THREAD_CHANGE:
        change(narrator, news == THREAD_EXEC ? EVENT_EXEC : EVENT_CHANGE, thread, &who, ts,
               message->cpu);
        break;
    case THREAD_PAUSE:
        present(narrator, thread, &message->at_end, ts);
        break;
    case THREAD_RESUME:
        change(narrator, EVENT_CHANGE, thread, &who, ts, message->cpu);
        present(narrator, thread, &message->at_end, ts);
        break;
    case THREAD_EXIT:
        queue(narrator, EVENT_EXIT, ts, message->cpu, thread);
        break;
    }
}

void narrator_tell(struct narrator *narrator, const struct message *message, i64 ts, int cpu)
{
    if (message->type == MESSAGE_SWITCH)
        tell_switch(narrator, (const void *)message, ts, cpu);
    else if (message->type == MESSAGE_WAKE)
        tell_wake(narrator, (const void *)message, ts, cpu);
    else if (message->type == MESSAGE_MIGRATE)
        tell_migrate(narrator, (const void *)message, ts, cpu);
    else
        tell_thread(narrator, (const void *)message, ts);
}

void narrator_pass(struct narrator *narrator, const struct event *event)
{
    *vec_add(&narrator->queue) = *event;
}

void narrator_end_snapshot(struct narrator *narrator, i64 ts)
{
    for (u32 index = 0; index < threads_limit(narrator->threads); index++) {
        struct thread *thread = threads_at(narrator->threads, index);

        if (thread && thread->state == STATE_UNKNOWN && thread->who.id >= FIRST_THREAD_ID &&
            note_of(narrator, thread)->heard_ts < ts &&
            !map_get(&narrator->foreseen, thread->who.id))
            queue(narrator, EVENT_EXIT, ts, -1, thread);
    }
}

const struct event *narrator_next(struct narrator *narrator)
{
    if (narrator->given)
        threads_apply(narrator->threads, &narrator->queue.items[narrator->given - 1]);
    if (narrator->given < narrator->queue.count)
        return &narrator->queue.items[narrator->given++];
    narrator->given = narrator->queue.count = 0;
    return NULL;
}
