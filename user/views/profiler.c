#include "views/profiler.h"

#include <string.h>

#include "records/thread_clock.h"
#include "views/thread_profile.h"

/* What is kept of a selected thread. */
struct track {
    struct thread_profile profile;
    struct thread_clock clock;
    /* Its latest stretch off the CPU, held until no sample can come for it any more. */
    i64 off_ns[STATE_COUNT];
    const struct stack *off_stack;
    i64 off_weight;
};

struct profiler {
    struct profile *profile;
    VEC(struct track *) tracks; /* by the index of the thread */
    struct track *orphans;      /* for samples of threads that have gone */
    i64 last_ts;
    stack_redeemer *redeem; /* may be NULL */
};

unsigned profiler_wants(enum profile_mode mode)
{
    return WANT_THREADS | WANT_STACKS | (mode == PROFILE_CPU ? 0 : WANT_SWITCHES);
}

struct profiler *profiler_new(struct profile *profile)
{
    struct profiler *profiler = xcalloc(1, sizeof(*profiler));

    profiler->profile = profile;
    return profiler;
}

void profiler_redeem_with(struct profiler *profiler, stack_redeemer *redeem)
{
    profiler->redeem = redeem;
}

static void drop_track(struct track **track, struct profile *into)
{
    if (!*track)
        return;
    thread_profile_finish(&(*track)->profile, into);
    free(*track);
    *track = NULL;
}

static void drop_tracks(struct profiler *profiler, struct profile *into)
{
    vec_for_each (track, &profiler->tracks)
        drop_track(track, into);
    drop_track(&profiler->orphans, into);
}

void profiler_free(struct profiler *profiler)
{
    if (!profiler)
        return;
    drop_tracks(profiler, NULL);
    vec_free(&profiler->tracks);
    free(profiler);
}

static void set_name(struct profile *profile, struct track *track, const struct identity *who)
{
    *track->profile.name = (struct profile_thread){
        who->pid, who->tid, profile_text(profile, who->comm), profile_text(profile, who->process)};
}

static struct track *new_track(struct profile *profile, const struct identity *who)
{
    struct track *track = xcalloc(1, sizeof(*track));

    track->clock.state = STATE_UNKNOWN;
    track->profile.name = profile_add_thread(profile);
    set_name(profile, track, who);
    return track;
}

static struct track *find_track(const struct profiler *profiler, const struct thread *thread)
{
    return thread->index < profiler->tracks.count ? profiler->tracks.items[thread->index] : NULL;
}

/* NULL for the idle task and for a neighbour. */
static struct track *track_of(struct profiler *profiler, const struct thread *thread)
{
    if (!thread || !thread->who.selected)
        return NULL;
    while (profiler->tracks.count <= thread->index)
        *vec_add(&profiler->tracks) = NULL;

    struct track **track = &profiler->tracks.items[thread->index];
    if (!*track)
        *track = new_track(profiler->profile, &thread->who);
    return *track;
}

static void settle(struct track *track)
{
    thread_profile_stayed(&track->profile, track->off_ns, track->off_stack, track->off_weight);
    memset(track->off_ns, 0, sizeof(track->off_ns));
    track->off_stack = NULL;
}

static void cut(struct track *track, const struct thread *thread, i64 ts)
{
    i64 ns[STATE_COUNT] = {0};

    thread_clock_cut(&track->clock, thread, ts,
                     track->clock.state == STATE_RUN ? ns : track->off_ns);
    thread_profile_ran(&track->profile, ns);
    settle(track);
}

static void cut_all(struct profiler *profiler, const struct threads *threads, i64 ts)
{
    for (u32 i = 0; i < threads_limit(threads); i++) {
        const struct thread *thread = threads_at(threads, i);

        if (thread && find_track(profiler, thread))
            cut(find_track(profiler, thread), thread, ts);
    }
}

static struct track *follow(struct profiler *profiler, const struct thread *thread, i64 ts,
                            struct growth growth, enum state state)
{
    struct track *track = track_of(profiler, thread);
    i64 ns[STATE_COUNT] = {0};

    if (!track)
        return NULL;
    thread_clock_advance(&track->clock, ts, growth, state,
                         track->clock.state == STATE_RUN ? ns : track->off_ns);
    thread_profile_ran(&track->profile, ns);
    return track;
}

static void add_time(struct profiler *profiler, const struct event *event)
{
    const struct switch_event *sw = &event->sw;

    if (event->type == EVENT_SWITCH) {
        struct track *prev =
            follow(profiler, event->thread, event->ts, growth_of_prev(sw), sw->prev_state);

        if (prev)
            settle(prev);
        follow(profiler, sw->next, event->ts, growth_of_next(sw), STATE_RUN);
    } else if (event->type == EVENT_FORK) {
        follow(profiler, event->thread, event->ts, (struct growth){0}, STATE_SLEEP);
    } else {
        follow(profiler, event->thread, event->ts, event->present.growth, event->present.state);
    }
}

static void add_sample(struct profiler *profiler, const struct event *event)
{
    static const struct identity gone = {
        .pid = NO_ID, .tid = NO_ID, .comm = "[exited]", .process = "[exited]"};
    struct profile *profile = profiler->profile;
    const struct sample *sample = event->sample;
    bool on_cpu = sample->state == STATE_RUN;

    if (sample->waker || profile->mode == (on_cpu ? PROFILE_OFF_CPU : PROFILE_CPU))
        return;
    /* Where page faults happen says nothing of where time goes. */
    if (sample->event && profile->mode == PROFILE_WALL)
        return;

    struct track *track = track_of(profiler, event->thread);
    if (!event->thread && profile->mode == PROFILE_CPU) {
        if (!profiler->orphans)
            profiler->orphans = new_track(profile, &gone);
        track = profiler->orphans;
    }
    if (!track)
        return;

    if (on_cpu) {
        profile->unit = sample->event;
        thread_profile_sample(&track->profile, sample->stack, sample->weight);
    } else {
        track->off_stack = sample->stack;
        track->off_weight = sample->weight;
    }
}

/* What a thread did before an exec stays under the name of the program that did it. */
static void change_identity(struct profiler *profiler, const struct event *event)
{
    struct track *track = find_track(profiler, event->thread);

    if (!track)
        return;
    if (!event->next->selected) {
        cut(track, event->thread, event->ts);
        return;
    }
    if (event->type == EVENT_EXEC) {
        if (track->clock.state == STATE_RUN)
            settle(track);
        track->profile.name = profile_add_thread(profiler->profile);
    }
    set_name(profiler->profile, track, event->next);
}

static void end_thread(struct profiler *profiler, const struct event *event)
{
    struct track *track = find_track(profiler, event->thread);

    if (!track)
        return;
    cut(track, event->thread, event->ts);
    drop_track(&profiler->tracks.items[event->thread->index], profiler->profile);
}

static void finish_stacks(struct profiler *profiler)
{
    struct profile *profile = profiler->profile;

    if (!profiler->redeem && profile->frames == FRAMES_ALL)
        return;
    vec_for_each (entry, &profile->entries) {
        if (entry->stack && profiler->redeem)
            entry->stack = profiler->redeem(entry->stack);
        if (entry->stack)
            entry->stack = profile_choose_frames(profile, entry->stack);
    }
    profile_merge_entries(profile);
}

void profiler_add(struct profiler *profiler, const struct source *source, const struct event *event)
{
    struct profile *profile = profiler->profile;

    if (event->type != EVENT_START && threads_in_gap(source->threads))
        profile->gap_ns += event->ts - profiler->last_ts;
    profiler->last_ts = event->ts;
    switch (event->type) {
    case EVENT_START:
        profile->realtime_ns = event->ts + source->run->realtime_offset_ns;
        break;
    case EVENT_SWITCH:
    case EVENT_FORK:
    case EVENT_PRESENT:
        if (profile->mode != PROFILE_CPU && !threads_in_gap(source->threads))
            add_time(profiler, event);
        break;
    case EVENT_STACK:
        add_sample(profiler, event);
        break;
    case EVENT_EXEC:
    case EVENT_CHANGE:
        change_identity(profiler, event);
        break;
    case EVENT_EXIT:
        end_thread(profiler, event);
        break;
    case EVENT_GAP:
        cut_all(profiler, source->threads, event->ts);
        break;
    case EVENT_LOST:
        profile_add_loss(profile, event->lost.what, event->lost.count);
        break;
    case EVENT_END:
        profile->dur_ns = event->end.dur_ns;
        cut_all(profiler, source->threads, event->ts);
        drop_tracks(profiler, profile);
        finish_stacks(profiler);
        break;
    default:
        break;
    }
}
