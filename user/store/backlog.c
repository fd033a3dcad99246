#include "store/backlog.h"

struct played *backlog_add(struct backlog *backlog, enum event_type type, i64 ts, i32 cpu,
                           struct thread *thread)
{
    if (backlog_is_empty(backlog))
        backlog->given = backlog->events.count = 0;

    struct played *played = vec_add(&backlog->events);

    memset(played, 0, sizeof(*played));
    played->event.type = type;
    played->event.cpu = cpu;
    played->event.ts = ts;
    played->event.thread = thread;
    played->made = true;
    return played;
}

struct played *backlog_present(struct backlog *backlog, struct trails *trails,
                               struct thread *thread, i64 ts, enum state state)
{
    struct played *played = backlog_add(backlog, EVENT_PRESENT, ts, thread->cpu, thread);

    played->event.present.state = state;
    trails_cut(trails, thread, ts);
    return played;
}

void backlog_stack(struct backlog *backlog, struct thread *thread, const struct sample *held,
                   i64 ts)
{
    if (held->stack)
        backlog_add(backlog, EVENT_STACK, ts, thread->cpu, thread)->sample = *held;
}

void backlog_present_anew(struct backlog *backlog, struct trails *trails, struct thread *thread,
                          i64 ts)
{
    struct trail *trail = trail_of(trails, thread);

    if (thread->state == STATE_DEAD)
        return;
    backlog_present(backlog, trails, thread, ts, thread->state);
    if (thread->state != STATE_RUN && thread->state != STATE_UNKNOWN)
        backlog_stack(backlog, thread, &trail->held, ts);
}

void backlog_lost(struct backlog *backlog, i64 ts, i32 cpu, const char *what, i64 count, i64 dur_ns,
                  bool closes_gap)
{
    struct event *event = &backlog_add(backlog, EVENT_LOST, ts, cpu, NULL)->event;

    event->lost.what = what;
    event->lost.count = count;
    event->lost.dur_ns = dur_ns;
    event->lost.closes_gap = closes_gap;
}

struct played *backlog_take(struct backlog *backlog)
{
    struct played *played = &backlog->events.items[backlog->given++];

    if (played->event.type == EVENT_STACK)
        played->event.sample = &played->sample;
    else if (played->event.type == EVENT_CHANGE)
        played->event.next = &played->next;
    return played;
}

void backlog_trim(struct backlog *backlog)
{
    if (!backlog_is_empty(backlog))
        return;
    vec_free(&backlog->events);
    backlog->given = 0;
}
