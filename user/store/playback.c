#include "store/playback.h"

#include "base/text.h"
#include "store/selector.h"

/* A signal is noticed after at most this many events. */
#define STOP_CHECK_MASK 1023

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
    struct selector *selector;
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

/* For a moment on the wall clock, which is often of another zone, says when the recording began. */
static int refuse_outside(const struct playback *playback, const struct moment *moment,
                          char *complaint)
{
    const struct run *run = &playback->reader.run;
    struct time_text start = text_time(run->start_ts + run->realtime_offset_ns, TIME_WITH_DATE, 3);

    if (moment->clock == CLOCK_NAME_REALTIME)
        log_note("%s; it begins at %s, local time", complaint, start.text);
    else
        log_note("%s", complaint);
    free(complaint);
    return BAD_USAGE;
}

static int refuse_late_start(const struct playback *playback, i64 end_ts)
{
    i64 length = max_i64(end_ts - playback->reader.run.start_ts, 0);

    return refuse_outside(playback, &playback->from,
                          xasprintf("--from %s is after the end of %s, which is %s long",
                                    playback->config->from, input_name(playback->reader.input),
                                    text_duration(length).text));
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
        return refuse_outside(playback, &playback->to,
                              xasprintf("--to %s is %s before the start of %s", config->to,
                                        text_duration(run->start_ts - playback->to_ts).text,
                                        input_name(reader->input)));
    if (config->to && config->from && playback->to_ts < playback->from_ts)
        return fail_usage("--to %s is before --from %s: for a length, give --duration", config->to,
                          config->from);
    if (config->from)
        reader_seek(reader, &playback->from);
    return 0;
}

int playback_open(struct playback **result, const struct source_config *config, bool recorded_clock)
{
    struct playback *playback = xcalloc(1, sizeof(*playback));
    int err = selector_new(&playback->selector, &config->selection, &playback->reader,
                           &playback->backlog);

    playback->config = config;
    if (!err)
        err = reader_open(&playback->reader, config->recording, config->want & WANT_STACKS);
    if (!recorded_clock || playback->reader.run.clock > CLOCK_NAME_RELATIVE)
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
    selector_free(playback->selector);
    vec_free(&playback->backlog.events);
    free(playback);
}

static void begin_part(struct playback *playback, i64 ts)
{
    struct reader *reader = &playback->reader;

    playback->phase = INSIDE;
    playback->ts = playback->from_ts = reader->run.start_ts = ts;
    backlog_add(&playback->backlog, EVENT_START, ts, -1, NULL);
    if (!reader->whole && !reader->trails.gaps.count)
        backlog_lost(&playback->backlog, ts, -1, "threads", UNMEASURED, 0, false);
    if (playback->selector)
        selector_begin(playback->selector);
    trails_for_each (thread, &reader->trails, reader->threads) {
        backlog_present_anew(&playback->backlog, &reader->trails, thread, ts);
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

    reader_finish(reader);
    trails_for_each (thread, &reader->trails, reader->threads) {
        if (presented || thread->state >= STATE_COUNT)
            continue;

        struct trail *trail = trail_of(&reader->trails, thread);
        struct growth growth =
            growth_estimate(thread, trail->cut ? trail->cut_ts : trail->mark_ts, ts);

        backlog_present(&playback->backlog, &reader->trails, thread, ts, thread->state)
            ->event.present.growth = growth;
    }
    vec_for_each (gap, &reader->trails.gaps)
        backlog_lost(&playback->backlog, ts, gap->cpu, "events", UNMEASURED, ts - gap->ts, true);
    if (playback->selector && copy.end.reason != END_SIGNAL &&
        selector_conclude(playback->selector))
        copy.end.reason = END_ERROR;
    copy.end.dur_ns = ts - playback->from_ts;
    copy.end.lost = playback->lost;
    backlog_add(&playback->backlog, EVENT_END, ts, -1, NULL)->event.end = copy.end;
    playback->phase = AFTER;
}

/* Adapts an event to the part and the selection. Returns false for one that is not theirs. */
static bool adapt(struct playback *playback, struct played *played)
{
    struct event *event = &played->event;

    if (event->type == EVENT_GAP) {
        reader_count_pass(&playback->reader);
    } else if (event->type == EVENT_TICK) {
        backlog_trim(&playback->backlog);
    } else if (event->type == EVENT_LOST) {
        if (!(playback->config->want & WANT_STACKS) && !event->lost.closes_gap &&
            strcmp(event->lost.what, "stacks") == 0)
            return false;
        event->lost.dur_ns = min_i64(event->lost.dur_ns, event->ts - playback->from_ts);
        playback->lost = min_i64(playback->lost + max_i64(event->lost.count, 0), TIME_LIMIT);
    }
    return !playback->selector || selector_follow(playback->selector, played);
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

    while ((played = reader_next(reader, timeout_ms))) {
        struct event *event = &played->event;

        if (event->type == EVENT_TICK)
            place_ends(playback);
        if (event->type == EVENT_END || event->ts > playback->from_ts ||
            (event->ts == playback->from_ts && event->type != EVENT_PRESENT))
            break;
        if (!played->made)
            trails_clip(&reader->trails, event);
        if (event->type == EVENT_GAP)
            reader_count_pass(reader);
        apply(reader, event);
    }
    if (!played)
        return 0;
    if (played->event.ts < playback->from_ts && playback->config->from &&
        played->event.end.reason == END_OF_INPUT)
        return refuse_late_start(playback, played->event.ts);
    begin_part(playback, min_i64(playback->from_ts, played->event.ts));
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
            trails_clip(&reader->trails, event);
        if (LIKELY(event->type == EVENT_SWITCH || event->type == EVENT_WAKE) ||
            adapt(playback, played))
            break;
    }
    playback->ts = played->event.ts;
    playback->given = played;
    *result = &played->event;
    return 1;
}
