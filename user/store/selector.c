#include "store/selector.h"

#include "store/chooser.h"

struct choice {
    u64 id;  /* 0 until the chooser has heard of the thread */
    i32 tid; /* its first, which --tid goes on meaning after an exec */
    bool recorded;
};

struct selector {
    struct chooser *chooser;
    struct reader *reader;
    struct backlog *backlog;
    VEC(struct choice) choices; /* by index */
};

int selector_new(struct selector **result, const struct selection *selection, struct reader *reader,
                 struct backlog *backlog)
{
    struct chooser *chooser;

    *result = NULL;
    if (!selection_includes_some(selection) && !selection_excludes_some(selection))
        return 0;
    if (chooser_new(&chooser, selection))
        return BAD_USAGE;
    *result = xcalloc(1, sizeof(**result));
    **result = (struct selector){chooser, reader, backlog};
    return 0;
}

void selector_free(struct selector *selector)
{
    if (!selector)
        return;
    chooser_free(selector->chooser);
    vec_free(&selector->choices);
    free(selector);
}

static struct choice *choice_of(struct selector *selector, const struct thread *thread)
{
    while (selector->choices.count <= thread->index)
        *vec_add(&selector->choices) = (struct choice){0};
    return &selector->choices.items[thread->index];
}

/* Returns false if the chooser has met the thread before. */
static bool introduce(struct selector *selector, const struct thread *thread)
{
    struct choice *choice = choice_of(selector, thread);

    if (choice->id == thread->who.id)
        return false;
    *choice = (struct choice){thread->who.id, thread->who.tid, thread->who.selected};
    chooser_add(selector->chooser, &thread->who);
    return true;
}

static bool judge(struct selector *selector, const struct thread *thread, struct identity who)
{
    const struct choice *choice = choice_of(selector, thread);

    who.tid = choice->tid;
    who.selected = choice->recorded;
    return chooser_judge(selector->chooser, &who);
}

void selector_begin(struct selector *selector)
{
    struct reader *reader = selector->reader;

    trails_for_each (thread, &reader->trails, reader->threads)
        introduce(selector, thread);
    trails_for_each (thread, &reader->trails, reader->threads)
        thread->who.selected = judge(selector, thread, thread->who);
}

/* The recorder tells only the main thread's new name, which is also its process's. */
static void rename_siblings(struct selector *selector, const struct event *event)
{
    struct reader *reader = selector->reader;

    reader_count_pass(reader);
    trails_for_each (thread, &reader->trails, reader->threads) {
        struct identity next = thread->who;

        if (thread == event->thread || next.pid != event->next->pid)
            continue;
        memcpy(next.process, event->next->process, sizeof(next.process));
        next.selected = judge(selector, thread, next);
        backlog_add(selector->backlog, EVENT_CHANGE, event->ts, -1, thread)->next = next;
        if (next.selected != thread->who.selected)
            backlog_present_anew(selector->backlog, &reader->trails, thread, event->ts);
    }
}

static void follow_change(struct selector *selector, struct played *played)
{
    const struct event *event = &played->event;
    struct thread *thread = event->thread;
    struct choice *choice = choice_of(selector, thread);
    bool recorded_changes = played->next.selected != choice->recorded;

    choice->recorded = played->next.selected;
    played->next.selected = judge(selector, thread, played->next);
    /* Where the recorder's choice changed too, the thread is presented next anyway. */
    if (played->next.selected != thread->who.selected && !recorded_changes)
        backlog_present_anew(selector->backlog, &selector->reader->trails, thread, event->ts);
    if (thread->who.tid == thread->who.pid &&
        chooser_rename_spreads(selector->chooser, &thread->who, &played->next))
        rename_siblings(selector, event);
}

bool selector_follow(struct selector *selector, struct played *played)
{
    const struct event *event = &played->event;
    struct thread *thread = event->thread;

    if (event->type == EVENT_OP)
        return event->op->pid == UNMEASURED ||
               chooser_has_process(selector->chooser, event->op->pid);
    if (event->type < EVENT_PRESENT || event->type > EVENT_EXIT)
        return true;
    if (introduce(selector, thread))
        thread->who.selected = judge(selector, thread, thread->who);
    if (event->type == EVENT_EXEC || event->type == EVENT_CHANGE) {
        follow_change(selector, played);
    } else if (event->type == EVENT_EXIT) {
        chooser_remove(selector->chooser, &thread->who);
        choice_of(selector, thread)->id = 0;
    }
    return true;
}

int selector_conclude(const struct selector *selector)
{
    return chooser_conclude(selector->chooser, input_name(selector->reader->input));
}
