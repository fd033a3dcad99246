/* Follows threads and CPUs through the timeline. */
#include "views/stalls/finder.h"

/* The shares that a thread keeps of a wait too long for the history. */
#define SHARES_KEPT 64

/* A move this soon after a wake-up is the choice of a CPU, and no part of a wait. */
#define PLACEMENT_NS (20 * MICROSECOND)

/* Without the switches between neighbours, their stretches have no known ends. */
static bool is_followed(const struct stalls *stalls, const struct thread *thread)
{
    return thread->who.selected || stalls->run->has & WANT_NEIGHBOURS;
}

static void begin_stretch(struct track *track, enum state state, const struct event *event)
{
    track->began = state == STATE_DEAD ? STATE_UNKNOWN : state;
    track->began_ts = event->ts;
    track->cut_start = event->type == EVENT_PRESENT;
    track->cpu = (i32)max_i64(event->cpu, 0);
    track->queued_ts = state == STATE_WAIT || state == STATE_THROTTLED ? event->ts : UNMEASURED;
    track->growth = (struct growth){0};
    track->blamed_ts = UNMEASURED;
    track->stack = NULL;
    track->kept = false;
    blame_clear(&track->blame);
}

static void name_slice(struct stalls *stalls, struct slice *slice, const struct thread *thread,
                       const struct identity *who)
{
    slice->kind = SLICE_THREAD;
    slice->assumed = false;
    slice->who = actor_of(who);
    slice->index = thread->index;
    slice->party = track_party(stalls, track_of(stalls, thread), who);
}

static bool slice_is_of(const struct slice *slice, const struct thread *thread)
{
    if (!thread)
        return slice->kind == SLICE_IDLE;
    return slice->kind == SLICE_THREAD && slice->index == thread->index &&
           slice->who.tid == thread->who.tid;
}

/* A CPU on which no thread is said to be running is idle, if all threads are in view. */
static void begin_histories(struct stalls *stalls, i64 ts)
{
    bool all = stalls->run->has & WANT_NEIGHBOURS;

    for (int cpu = 0; cpu < stalls->cpus; cpu++)
        history_begin(&stalls->histories[cpu], ts, all ? SLICE_IDLE : SLICE_UNKNOWN)->assumed = all;
}

/* A wait that is halfway to making the list counts as prominent. */
static void blame_so_far(struct stalls *stalls, struct track *track, i64 ts)
{
    blame_add(&track->blame, &stalls->blamer, &stalls->histories[track->cpu],
              max_i64(track->queued_ts, track->blamed_ts), ts,
              worst_wants(stalls->worst, 2 * (ts - track->queued_ts), VERDICT_CERTAIN));
    track->blamed_ts = ts;
    if (track->blame.shares.count > SHARES_KEPT) {
        blame_trim(&track->blame, SHARES_KEPT);
        track->blame.shares.items =
            xrealloc(track->blame.shares.items, SHARES_KEPT, sizeof(struct share));
        track->blame.shares.capacity = SHARES_KEPT;
    }
}

/* Waits that reach into the older half of a CPU's history take what they need of it. */
static void rescue_long_waits(struct stalls *stalls, int cpu, i64 ts)
{
    const struct history *history = &stalls->histories[cpu];
    i64 safe = history_at(history, history->count - HISTORY_SIZE / 2)->ts;

    vec_for_each (track, &stalls->tracks) {
        if (track_is_waiting(track) && track->cpu == cpu &&
            max_i64(track->queued_ts, track->blamed_ts) < safe)
            blame_so_far(stalls, track, ts);
    }
}

static void add_growth(struct track *track, i64 queued_ns, i64 throttled_ns)
{
    track->growth.queued_ns += queued_ns;
    track->growth.throttled_ns += throttled_ns;
}

static void move_to(struct stalls *stalls, struct track *track, int cpu, i64 ts)
{
    if (cpu < 0 || cpu >= stalls->cpus || cpu == track->cpu)
        return;
    if (track_is_waiting(track) && ts - track->queued_ts > PLACEMENT_NS)
        blame_so_far(stalls, track, ts);
    track->cpu = cpu;
}

static void switch_in(struct stalls *stalls, const struct event *event)
{
    const struct switch_event *sw = &event->sw;
    struct track *track = track_of(stalls, sw->next);

    if (sw->next_allowed) {
        track->allowed = sw->next_allowed;
        track->allowed_from = event->cpu / 64 * 64;
    }
    if (track_is_off(track)) {
        track->cpu = event->cpu;
        add_growth(track, sw->next_queued_ns, sw->next_throttled_ns);
        stalls_judge(stalls, sw->next, event->ts, false);
    }
    track->began = STATE_RUN;
}

/* The thread that leaves a CPU was not seen to take it. Its run time says when it did. */
static void mend_history(struct stalls *stalls, struct history *history, const struct event *event)
{
    struct slice *slice = history_last(history);
    const struct thread *prev = event->thread;

    if (slice->assumed && prev) {
        name_slice(stalls, slice, prev, &prev->who);
        return;
    }
    slice->kind = SLICE_UNKNOWN;
    if (!prev || !track_is_off(track_of(stalls, prev)))
        return;

    struct track *track = track_of(stalls, prev);
    i64 earliest = max_i64(slice->ts, max_i64(track->began_ts, track->queued_ts));
    i64 ts = clamp_i64(event->ts - event->sw.prev_run_ns, earliest, event->ts);

    track->cpu = event->cpu;
    stalls_judge(stalls, prev, ts, false);
    name_slice(stalls, history_begin(history, ts, SLICE_THREAD), prev, &prev->who);
}

static void on_switch(struct stalls *stalls, const struct event *event)
{
    struct history *history = &stalls->histories[event->cpu];
    struct slice *slice = history_last(history);
    const struct thread *prev = event->thread;
    const struct thread *next = event->sw.next;

    history->online = true;
    stalls->blamer.switches++;
    if (UNLIKELY(!slice_is_of(slice, prev)))
        mend_history(stalls, history, event);
    if (prev)
        begin_stretch(track_of(stalls, prev),
                      is_followed(stalls, prev) ? event->sw.prev_state : STATE_UNKNOWN, event);
    if (next)
        switch_in(stalls, event);
    slice = history_begin(history, event->ts, SLICE_IDLE);
    slice->after_throttling = prev && event->sw.prev_state == STATE_THROTTLED;
    if (next)
        name_slice(stalls, slice, next, &next->who);
    if (UNLIKELY(history->count % (HISTORY_SIZE / 2) == 0))
        rescue_long_waits(stalls, event->cpu, event->ts);
}

static void on_present(struct stalls *stalls, const struct event *event)
{
    const struct thread *thread = event->thread;
    struct track *track = track_of(stalls, thread);
    enum state state = event->present.state;

    if (track_is_off(track) && state != STATE_RUN) {
        add_growth(track, event->present.growth.queued_ns, event->present.growth.throttled_ns);
        return;
    }
    if (track->began == STATE_UNKNOWN) {
        track->busy_since = event->ts;
        if (is_followed(stalls, thread))
            begin_stretch(track, state, event);
    }
    if (state == STATE_RUN && event->cpu >= 0) {
        struct history *history = &stalls->histories[event->cpu];

        history->online = true;
        if (history_last(history)->assumed)
            name_slice(stalls, history_last(history), thread, &thread->who);
    }
}

static void on_fork(struct stalls *stalls, const struct event *event)
{
    struct track *track = track_of(stalls, event->thread);

    if (is_followed(stalls, event->thread))
        begin_stretch(track, STATE_WAIT, event);
    track->creator_id = event->parent ? event->parent->who.id : 0;
    track->busy_since = event->ts;
}

/* A thread often names itself in the very slice in which it then holds others up. */
static void on_change(struct stalls *stalls, const struct event *event)
{
    const struct thread *thread = event->thread;
    struct track *track = track_of(stalls, thread);

    if (thread->who.selected && !event->next->selected && track_is_off(track)) {
        stalls_judge(stalls, thread, event->ts, true);
        track->began = STATE_UNKNOWN;
    }
    track->party = NO_PARTY;
    for (int cpu = 0; cpu < stalls->cpus; cpu++) {
        struct slice *slice = history_last(&stalls->histories[cpu]);

        if (slice_is_of(slice, thread))
            name_slice(stalls, slice, thread, event->next);
    }
}

/* At the end, and where a gap begins: what was seen of each stretch so far is true. */
static void cut_stretches(struct stalls *stalls, i64 ts)
{
    for (u32 index = 0; index < threads_limit(stalls->threads); index++) {
        const struct thread *thread = threads_at(stalls->threads, index);
        struct track *track = thread ? track_of(stalls, thread) : NULL;

        if (!track)
            continue;
        if (track_is_off(track))
            stalls_judge(stalls, thread, ts, true);
        track->began = STATE_UNKNOWN;
        track->waker_count = 0;
    }
}

static void follow(struct stalls *stalls, const struct event *event)
{
    switch (event->type) {
    case EVENT_SWITCH:
        on_switch(stalls, event);
        break;
    case EVENT_WAKE:
        wakers_on_wake(stalls, event);
        break;
    case EVENT_MIGRATE:
        move_to(stalls, track_of(stalls, event->thread), event->migrate.to, event->ts);
        break;
    case EVENT_PRESENT:
        on_present(stalls, event);
        break;
    case EVENT_FORK:
        on_fork(stalls, event);
        break;
    case EVENT_STACK:
        if (event->thread)
            wakers_on_stack(stalls, event);
        break;
    case EVENT_START:
        begin_histories(stalls, event->ts);
        break;
    case EVENT_GAP:
    case EVENT_END:
        cut_stretches(stalls, event->ts);
        break;
    default:
        break;
    }
}

void stalls_add(struct stalls *stalls, const struct event *event)
{
    if (LIKELY(!stalls->open_gaps))
        follow(stalls, event);
    if (event->type == EVENT_EXEC || event->type == EVENT_CHANGE)
        on_change(stalls, event);
    else if (event->type == EVENT_EXIT)
        wakers_on_exit(stalls, event);
    else if (event->type == EVENT_OP)
        worst_add_op(stalls->worst, event->ts, event->op);
    else if (event->type == EVENT_GAP)
        stalls->open_gaps++;
    else if (event->type == EVENT_LOST && event->lost.closes_gap && stalls->open_gaps &&
             !--stalls->open_gaps)
        begin_histories(stalls, event->ts);
}
