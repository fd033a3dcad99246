#include "store/playback.h"

#include "base/text.h"
#include "store/chooser.h"
#include "store/reader.h"

/* A signal is noticed after at most this many events. */
#define STOP_CHECK_MASK 1023

/* How a thread is selected. */
struct choice {
    u64 id; /* 0 until the chooser has heard of it */
    bool recorded;
};

enum phase {
    BEFORE,
    INSIDE,
    AFTER,
};

struct playback {
    struct reader reader;
    struct backlog backlog;
    struct played *given; /* to apply before the next */
    struct played *held;  /* read, and waiting behind the backlog */
    enum phase phase;
    const struct source_config *config;
    struct moment from;
    struct moment to;
    i64 from_ts;
    i64 to_ts;
    i64 ts;
    i64 lost;
    unsigned countdown;
    struct chooser *chooser;
    VEC(struct choice) choices; /* by index */
};

struct run *playback_run(struct playback *playback)
{
    return &playback->reader.run;
}

const struct threads *playback_threads(const struct playback *playback)
{
    return playback->reader.threads;
}

i64 playback_planned_ts(const struct playback *playback)
{
    return playback->reader.planned_ts;
}

/* The ends move when the clock that they were given on is set. */
static void place_ends(struct playback *playback)
{
    const struct run *run = &playback->reader.run;
    i64 duration_ns = playback->config->duration_ns;

    if (playback->phase == BEFORE)
        playback->from_ts =
            clamp_i64(moment_ts(&playback->from, run->realtime_offset_ns, run->boottime_offset_ns),
                      run->start_ts, TIME_LIMIT);
    playback->to_ts = moment_ts(&playback->to, run->realtime_offset_ns, run->boottime_offset_ns);
    if (duration_ns)
        playback->to_ts = min_i64(playback->to_ts, playback->from_ts + duration_ns);
}

static int refuse_late_start(const struct playback *playback, i64 end_ts)
{
    return fail_usage("--from %s is after the end of %s, which is %s long", playback->config->from,
                      input_name(playback->reader.input),
                      text_duration(max_i64(end_ts - playback->reader.run.start_ts, 0)).text);
}

static int choose_part(struct playback *playback)
{
    const struct source_config *config = playback->config;
    struct reader *reader = &playback->reader;
    const struct run *run = &reader->run;
    i64 end_ts = config->from || config->to ? input_end_ts(reader->input) : UNMEASURED;

    if (end_ts != UNMEASURED)
        end_ts = max_i64(end_ts, run->start_ts);
    playback->from = (struct moment){CLOCK_NAME_MONOTONIC, run->start_ts};
    playback->to = (struct moment){CLOCK_NAME_MONOTONIC, TIME_LIMIT};
    if ((config->from && moment_parse(&playback->from, "from", config->from, run, end_ts)) ||
        (config->to && moment_parse(&playback->to, "to", config->to, run, end_ts)))
        return BAD_USAGE;
    place_ends(playback);
    if (end_ts != UNMEASURED && playback->from_ts > end_ts)
        return refuse_late_start(playback, end_ts);
    if (config->to && playback->to_ts < run->start_ts)
        return fail_usage("--to %s is %s before the start of %s", config->to,
                          text_duration(run->start_ts - playback->to_ts).text,
                          input_name(reader->input));
    if (config->to && config->from && playback->to_ts < playback->from_ts)
        return fail_usage("--to %s is before --from %s: for a length, give --duration", config->to,
                          config->from);
    if (config->from)
        reader_seek(reader, &playback->from);
    return 0;
}

int playback_open(struct playback **result, const struct source_config *config)
{
    struct playback *playback = xcalloc(1, sizeof(*playback));
    int err = chooser_new(&playback->chooser, &config->selection);

    playback->config = config;
    if (!err)
        err = reader_open(&playback->reader, config->recording, config->want & WANT_STACKS);
    playback->reader.run.clock = config->clock;
    if (err || (err = choose_part(playback))) {
        playback_close(playback);
        return err;
    }
    *result = playback;
    return 0;
}

void playback_close(struct playback *playback)
{
    if (!playback)
        return;
    reader_close(&playback->reader);
    chooser_free(playback->chooser);
    vec_free(&playback->backlog.events);
    vec_free(&playback->choices);
    free(playback);
}

static struct choice *choice_of(struct playback *playback, const struct thread *thread)
{
    while (playback->choices.count <= thread->index)
        *vec_add(&playback->choices) = (struct choice){0};
    return &playback->choices.items[thread->index];
}

/* Returns false if the chooser has met the thread before. */
static bool introduce(struct playback *playback, const struct thread *thread)
{
    struct choice *choice = choice_of(playback, thread);

    if (choice->id == thread->who.id)
        return false;
    *choice = (struct choice){thread->who.id, thread->who.selected};
    chooser_add(playback->chooser, &thread->who);
    return true;
}

/* Presents a thread as if it were new to the stream. */
static void present_anew(struct playback *playback, struct thread *thread, i64 ts)
{
    struct trail *trail = trail_of(&playback->reader.trails, thread);

    if (thread->state == STATE_DEAD)
        return;
    backlog_present(&playback->backlog, thread, trail, ts, thread->state);
    if (thread->state != STATE_RUN && thread->state != STATE_UNKNOWN)
        backlog_stack(&playback->backlog, thread, &trail->held, ts);
}

static void choose_again(struct playback *playback, struct played *played)
{
    struct thread *thread = played->event.thread;
    struct choice *choice = choice_of(playback, thread);
    bool recorded_changes = played->next.selected != choice->recorded;

    choice->recorded = played->next.selected;
    played->next.selected = chooser_judge(playback->chooser, &played->next);
    /* Where the recorder's choice changed too, the thread is presented next anyway. */
    if (played->next.selected != thread->who.selected && !recorded_changes)
        present_anew(playback, thread, played->event.ts);
}

static void choose(struct playback *playback, struct played *played)
{
    struct event *event = &played->event;
    struct thread *thread = event->thread;

    if (event->type < EVENT_PRESENT || event->type > EVENT_EXIT)
        return;
    if (introduce(playback, thread))
        thread->who.selected = chooser_judge(playback->chooser, &thread->who);

    struct choice *choice = choice_of(playback, thread);

    if (event->type == EVENT_EXEC || event->type == EVENT_CHANGE) {
        choose_again(playback, played);
    } else if (event->type == EVENT_EXIT) {
        chooser_remove(playback->chooser, &thread->who);
        choice->id = 0;
    }
}

static void begin_part(struct playback *playback, i64 ts)
{
    struct reader *reader = &playback->reader;
    u32 limit = threads_limit(reader->threads);
    struct thread *thread;

    playback->phase = INSIDE;
    playback->ts = playback->from_ts = reader->run.start_ts = ts;
    backlog_add(&playback->backlog, EVENT_START, ts, -1, NULL);
    if (!reader->whole && !reader->trails.gaps.count)
        backlog_lost(&playback->backlog, ts, -1, "threads", UNMEASURED, 0, false);
    for (u32 index = 0; playback->chooser && index < limit; index++)
        if ((thread = trails_thread_at(&reader->trails, reader->threads, index)))
            introduce(playback, thread);
    for (u32 index = 0; index < limit; index++) {
        if (!(thread = trails_thread_at(&reader->trails, reader->threads, index)))
            continue;
        if (playback->chooser)
            thread->who.selected = chooser_judge(playback->chooser, &thread->who);
        present_anew(playback, thread, ts);
        thread->state = STATE_UNKNOWN;
    }

    /* Gaps that are open are closed unseen, to be opened again in view. */
    while (reader->trails.gaps.count) {
        struct event lost = {.type = EVENT_LOST, .lost.closes_gap = true};

        backlog_add(&playback->backlog, EVENT_GAP, ts,
                    reader->trails.gaps.items[--reader->trails.gaps.count].cpu, NULL);
        threads_apply(reader->threads, &lost);
    }
}

static void end_part(struct playback *playback, i64 ts, const struct event *end)
{
    struct reader *reader = &playback->reader;
    bool presented = end->end.reason == END_OF_INPUT && reader->closed;
    struct event copy = *end;

    for (u32 index = 0; !presented && index < threads_limit(reader->threads); index++) {
        struct thread *thread = trails_thread_at(&reader->trails, reader->threads, index);

        if (!thread || thread->state >= STATE_COUNT)
            continue;

        struct trail *trail = trail_of(&reader->trails, thread);
        struct growth growth =
            growth_estimate(thread, trail->cut ? trail->cut_ts : trail->mark_ts, ts);

        backlog_present(&playback->backlog, thread, trail, ts, thread->state)
            ->event.present.growth = growth;
    }
    vec_for_each (gap, &reader->trails.gaps)
        backlog_lost(&playback->backlog, ts, gap->cpu, "events", UNMEASURED, ts - gap->ts, true);
    if (playback->chooser && copy.end.reason != END_SIGNAL &&
        chooser_conclude(playback->chooser, input_name(reader->input)))
        copy.end.reason = END_ERROR;
    copy.end.dur_ns = ts - playback->from_ts;
    copy.end.lost = playback->lost;
    backlog_add(&playback->backlog, EVENT_END, ts, -1, NULL)->event.end = copy.end;
    playback->phase = AFTER;
}

static i64 scale(i64 value, i64 part, i64 whole)
{
    return whole > part ? (i64)((__int128)value * part / whole) : value;
}

/*
 * Takes from a growth what came before the EVENT_PRESENT that was made up. Time in a queue is the
 * end of a stretch off the CPU; stolen and throttled time may be anywhere in theirs.
 */
static void clip(struct trail *trail, i64 ts, i64 *run_ns, i64 *queued_ns, i64 *throttled_ns)
{
    i64 after = max_i64(ts - trail->cut_ts, 0);

    trail->cut = false;
    if (trail->cut_ts <= trail->mark_ts)
        return;
    *run_ns = scale(*run_ns, after, ts - trail->mark_ts);
    *throttled_ns = scale(*throttled_ns, after, *queued_ns);
    *queued_ns = min_i64(*queued_ns, after);
}

INLINE void clip_growth(struct trails *trails, struct event *event)
{
    struct switch_event *sw = &event->sw;
    struct growth *growth = &event->present.growth;
    struct growth none = {0};
    struct trail *trail;

    if (event->type == EVENT_SWITCH) {
        if (event->thread && UNLIKELY((trail = trail_of(trails, event->thread))->cut))
            clip(trail, event->ts, &sw->prev_run_ns, &none.queued_ns, &none.throttled_ns);
        if (sw->next && UNLIKELY((trail = trail_of(trails, sw->next))->cut))
            clip(trail, event->ts, &none.run_ns, &sw->next_queued_ns, &sw->next_throttled_ns);
    } else if (event->type == EVENT_PRESENT && (trail = trail_of(trails, event->thread))->cut) {
        clip(trail, event->ts, &growth->run_ns, &growth->queued_ns, &growth->throttled_ns);
    }
}

/* Adapts an event to the part and the selection. Returns false for one that is not theirs. */
static bool adapt(struct playback *playback, struct played *played)
{
    struct event *event = &played->event;

    if (event->type == EVENT_LOST) {
        if (!(playback->config->want & WANT_STACKS) && !event->lost.closes_gap &&
            strcmp(event->lost.what, "stacks") == 0)
            return false;
        event->lost.dur_ns = min_i64(event->lost.dur_ns, event->ts - playback->from_ts);
        playback->lost = min_i64(playback->lost + max_i64(event->lost.count, 0), TIME_LIMIT);
    }
    if (!playback->chooser)
        return true;
    choose(playback, played);
    return event->type != EVENT_OP || event->op->pid == UNMEASURED ||
           chooser_has_process(playback->chooser, event->op->pid);
}

INLINE void apply(struct reader *reader, const struct event *event)
{
    trails_follow(&reader->trails, event);
    threads_apply(reader->threads, event);
}

/* Reads up to the part, and begins it. Returns as playback_next() does. */
static int approach(struct playback *playback, int timeout_ms)
{
    struct reader *reader = &playback->reader;
    struct played *played;
    i64 ts = -TIME_LIMIT;

    while ((played = reader_next(reader, timeout_ms))) {
        struct event *event = &played->event;

        if (event->type == EVENT_TICK)
            place_ends(playback);
        if (event->type == EVENT_END || event->ts > playback->from_ts ||
            (event->ts == playback->from_ts && event->type != EVENT_PRESENT))
            break;
        if (!played->made)
            clip_growth(&reader->trails, event);
        apply(reader, event);
        ts = event->ts;
    }
    if (!played)
        return 0;
    if (played->event.ts < playback->from_ts && playback->config->from) {
        if (played->event.end.reason == END_OF_INPUT)
            return refuse_late_start(playback, played->event.ts);
    }
    begin_part(playback, max_i64(min_i64(playback->from_ts, played->event.ts), ts));
    playback->held = played;
    return 1;
}

/* Whether the part ends before this event, in which case its end is in the backlog. */
static bool ends_before(struct playback *playback, const struct event *event)
{
    struct event end = {.end.reason = END_DURATION};

    if (event->ts > playback->to_ts) {
        end_part(playback, max_i64(playback->to_ts, playback->ts), &end);
    } else if (event->type == EVENT_END) {
        end_part(playback, event->ts, event);
    } else if (input_is_stopped(playback->reader.input)) {
        end.end.reason = END_SIGNAL;
        end_part(playback, playback->ts, &end);
    }
    return playback->phase == AFTER;
}

int playback_next(struct playback *playback, const struct event **result, int timeout_ms)
{
    struct reader *reader = &playback->reader;
    struct played *played;

    if (LIKELY(playback->given))
        apply(reader, &playback->given->event);
    playback->given = NULL;
    for (;;) {
        if (UNLIKELY(!backlog_is_empty(&playback->backlog))) {
            played = backlog_take(&playback->backlog);
            break;
        }
        if (UNLIKELY(playback->phase != INSIDE)) {
            int got = playback->phase == BEFORE ? approach(playback, timeout_ms) : FAILED;

            if (got <= 0)
                return got;
            continue;
        }
        played = UNLIKELY(playback->held) ? playback->held : reader_next(reader, timeout_ms);
        playback->held = NULL;
        if (UNLIKELY(!played))
            return 0;

        struct event *event = &played->event;

        if (UNLIKELY(event->type == EVENT_TICK))
            place_ends(playback);
        if (UNLIKELY(event->ts > playback->to_ts || event->type == EVENT_END ||
                     !(++playback->countdown & STOP_CHECK_MASK)) &&
            ends_before(playback, event))
            continue;
        if (LIKELY(!played->made))
            clip_growth(&reader->trails, event);
        if (LIKELY(event->type == EVENT_SWITCH || event->type == EVENT_WAKE) ||
            adapt(playback, played))
            break;
    }
    playback->ts = played->event.ts;
    playback->given = played;
    *result = &played->event;
    return 1;
}
