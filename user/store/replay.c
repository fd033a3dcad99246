#include "store/replay.h"

#include "store/accountant.h"
#include "store/format.h"
#include "store/playback.h"

#define WANTS_OF_TOTALS (WANT_TOTALS | WANT_PER_CPU | WANT_IDLE | WANT_HISTOGRAMS)

struct replay {
    struct source source;
    struct playback *playback;
    unsigned want;
    i64 min_wait_ns;
    i64 interval_ns;

    /* With WANT_TOTALS. */
    struct accountant *accountant;
    const struct event *held; /* it comes after the reports that are waiting */
    i64 due_ts;
    bool has_cut;
    bool reported_last;
};

INLINE bool is_selected(const struct thread *thread)
{
    return thread && thread->who.selected;
}

INLINE bool is_wanted(const struct replay *replay, const struct event *event)
{
    unsigned want = replay->want;

    switch (event->type) {
    case EVENT_SWITCH:
        if (replay->min_wait_ns)
            return want & WANT_SWITCHES && is_selected(event->sw.next) &&
                   event->sw.next_queued_ns >= replay->min_wait_ns;
        return want & WANT_SWITCHES && (want & WANT_NEIGHBOURS || is_selected(event->thread) ||
                                        is_selected(event->sw.next));
    case EVENT_WAKE:
    case EVENT_MIGRATE:
        return want & WANT_WAKES && (want & WANT_NEIGHBOURS || is_selected(event->thread));
    case EVENT_PRESENT:
    case EVENT_FORK:
    case EVENT_EXEC:
    case EVENT_CHANGE:
    case EVENT_EXIT:
        return want & WANT_THREADS;
    case EVENT_STACK:
        return want & WANT_STACKS && (!event->thread || is_selected(event->thread));
    case EVENT_OP:
        return want & WANT_OPS;
    case EVENT_TICK:
    case EVENT_GAP:
        return !(want & WANT_TOTALS);
    default:
        return true;
    }
}

static int read_timeline(struct source *source, const struct event **event, int timeout_ms)
{
    struct replay *replay = (struct replay *)source;
    int got;

    do
        got = playback_next(replay->playback, event, timeout_ms);
    while (got > 0 && !is_wanted(replay, *event));
    return got;
}

/* A run ends a moment after its duration, and that moment is no interval of its own. */
static void begin_interval(struct replay *replay, i64 ts)
{
    replay->due_ts = ts + replay->interval_ns;
    if (!replay->interval_ns || replay->due_ts == playback_planned_ts(replay->playback))
        replay->due_ts = TIME_LIMIT;
}

static void end_interval(struct replay *replay, const struct event *next)
{
    i64 ts = min_i64(replay->due_ts, next->ts);

    replay->reported_last = next->type == EVENT_END && ts == next->ts;
    replay->has_cut = true;
    accountant_cut(replay->accountant, ts);
    begin_interval(replay, ts);
}

INLINE bool ends_interval(const struct replay *replay, const struct event *event)
{
    return event->ts > replay->due_ts || (event->type == EVENT_END && !replay->reported_last);
}

/* What is to be given before the timeline's next event, or NULL. */
static const struct event *take_earlier(struct replay *replay, const struct event *next)
{
    bool can_wait =
        !is_wanted(replay, next) || next->type == EVENT_LOST || next->type == EVENT_TRIGGER;

    for (;;) {
        bool ends = ends_interval(replay, next);
        const struct event *event = accountant_take(
            replay->accountant, min_i64(next->ts, replay->due_ts), !ends && !can_wait);

        if (event || !ends)
            return event;
        end_interval(replay, next);
    }
}

static int read_totals(struct source *source, const struct event **event, int timeout_ms)
{
    struct replay *replay = (struct replay *)source;
    const struct event *next = replay->held;

    replay->held = NULL;
    for (;; next = NULL) {
        int got = next ? 1 : playback_next(replay->playback, &next, timeout_ms);

        if (UNLIKELY(got <= 0))
            return got;
        if (UNLIKELY(next->type == EVENT_START)) {
            replay->accountant =
                accountant_new(source->run, playback_threads(replay->playback), replay->want);
            begin_interval(replay, next->ts);
        }
        if ((replay->has_cut || ends_interval(replay, next)) &&
            (*event = take_earlier(replay, next))) {
            replay->held = next;
            return 1;
        }
        accountant_add(replay->accountant, next);
        if (is_wanted(replay, next) && !accountant_defer(replay->accountant, next)) {
            *event = next;
            return 1;
        }
    }
}

static void replay_close(struct source *source)
{
    struct replay *replay = (struct replay *)source;

    accountant_free(replay->accountant);
    playback_close(replay->playback);
    free(replay);
}

static int open_source(const struct source_config *config, struct source **source,
                       bool recorded_clock)
{
    struct playback *playback;
    int err = playback_open(&playback, config, recorded_clock);

    if (err)
        return err;

    struct replay *replay = xcalloc(1, sizeof(*replay));
    struct run *run = playback_run(playback);
    bool totals = config->want & WANT_TOTALS;

    run->has = (run->has | WANTS_OF_TOTALS) & config->want;
    replay->playback = playback;
    replay->want = config->want;
    replay->min_wait_ns = config->min_wait_ns;
    replay->interval_ns = config->interval_ns;
    replay->source = (struct source){
        .read = totals ? read_totals : read_timeline,
        .close = replay_close,
        .run = run,
        .threads = totals ? NULL : playback_threads(playback),
    };
    *source = &replay->source;
    return 0;
}

int replay_open(const struct source_config *config, struct source **source)
{
    return open_source(config, source, false);
}

int replay_open_on_recorded_clock(const struct source_config *config, struct source **source)
{
    return open_source(config, source, true);
}
