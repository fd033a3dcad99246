#include "views/top/top.h"

#include "base/clock.h"
#include "base/stop.h"
#include "views/top/paint.h"
#include "views/top/screen.h"
#include "views/top/terminal.h"

#define POLL_MS 100
#define FIRST_FRAME_NS (250 * MILLISECOND)
#define KEPT_BYTES (64UL << 20)

struct top {
    struct screen screen;
    struct source *source;
    const struct top_options *options;
    i64 due_ts; /* of a live source's first frame, or of a playing recording's next */
    bool changed;
    int status;
};

static void take_report(struct top *top, const struct event *event)
{
    struct screen *screen = &top->screen;
    struct frames *frames = &screen->frames;

    frames_add(frames, event->report, event->ts);
    if (!screen->frame || (screen->replay ? screen->frames_wanted > 0 : !screen->paused))
        screen_show(screen, frames->list.items[frames->list.count - 1]);
    screen->frames_wanted -= screen->frames_wanted > 0;
    frames_trim(frames, screen->replay ? SIZE_MAX : HISTORY_LENGTH, KEPT_BYTES, screen->frame);
}

static void take_loss(struct screen *screen, const struct event *event)
{
    bool counted = event->lost.count != UNMEASURED;

    screen->loss_reports++;
    screen->lost += counted ? event->lost.count : 0;
    snprintf(screen->message, sizeof(screen->message), "Lost %s %s in %s",
             counted ? text_count(event->lost.count).text : "some", event->lost.what,
             text_duration(event->lost.dur_ns).text);
}

static void take_end(struct top *top, int status)
{
    top->status = status;
    top->screen.ended = true;
    top->screen.frames_wanted = 0;
    /* What a damaged recording did hold can still be looked at. */
    top->screen.quitting |= !top->screen.replay || (status < 0 && !top->screen.frame);
}

/* Returns whether there was an event. */
static bool take_event(struct top *top)
{
    const struct event *event;
    int got = top->source->read(top->source, &event, 0);

    if (got < 0)
        take_end(top, got);
    else if (got && event->type == EVENT_REPORT)
        take_report(top, event);
    else if (got && event->type == EVENT_LOST)
        take_loss(&top->screen, event);
    else if (got && event->type == EVENT_END)
        take_end(top, event->end.reason == END_ERROR ? FAILED : event->end.status);
    top->changed |= got < 0 || (got && event->type != EVENT_TICK);
    return got != 0;
}

/* A recording is read one frame beyond the one shown, to know whether that is its last. */
static bool wants_event(const struct screen *screen)
{
    return !screen->ended &&
           (!screen->replay || !screen->frame || screen->frame->number == screen->frames.added);
}

/* Returns whether it stopped only to give the keys a turn. */
static bool take_events(struct top *top)
{
    i64 deadline = now_ns() + POLL_MS * MILLISECOND;

    while (wants_event(&top->screen) && take_event(top)) {
        if (now_ns() > deadline)
            return true;
    }
    return false;
}

static void keep_time(struct top *top)
{
    struct screen *screen = &top->screen;

    if (now_ns() < top->due_ts)
        return;
    if (!screen->replay) {
        if (!screen->frame)
            top->source->request_report(top->source);
        top->due_ts = LLONG_MAX;
    } else if (!screen->paused && !screen->frames_wanted) {
        const struct frame *before = screen->frame;

        screen_step(screen, 1);
        screen->paused = screen->ended && screen->frame == before;
        top->due_ts = now_ns() + clamp_i64(top->options->interval_ns, FIRST_FRAME_NS, SECOND);
        top->changed = true;
    }
}

/* A live source reports when it is read, so waking on time keeps the intervals equal. */
static int wait_ms(const struct top *top)
{
    i64 interval_ns = top->options->interval_ns;
    i64 left_ns = interval_ns - (now_ns() - top->screen.run->start_ts) % interval_ns;

    return top->screen.replay ? POLL_MS : (int)min_i64(left_ns / MILLISECOND + 1, POLL_MS);
}

static void take_turn(struct top *top)
{
    struct screen *screen = &top->screen;
    bool has_more;

    keep_time(top);
    has_more = take_events(top);
    top->changed |= terminal_take_message(screen->message, sizeof(screen->message));
    if (top->changed && top->options->repaint)
        clearok(stdscr, TRUE);
    if (top->changed)
        screen_draw(screen);
    top->changed = false;
    if (!screen->quitting && !terminal_wait(has_more ? 0 : wait_ms(top)))
        screen->quitting = true;
    for (int key; !screen->quitting && (key = getch()) != ERR; top->changed = true)
        screen_take_key(screen, key);
}

/* A live source ends a program that it started, and learns its status, on its way to EVENT_END. */
static void finish_source(struct top *top)
{
    const struct event *event;

    while (stop_signal() && !top->screen.replay && !top->screen.ended) {
        int got = top->source->read(top->source, &event, POLL_MS);

        if (got < 0 || (got && event->type == EVENT_END))
            take_end(top, got < 0 || event->end.reason == END_ERROR ? FAILED : event->end.status);
    }
}

int top_run(struct source *source, const struct top_options *options)
{
    bool replay = !source->request_report;
    struct top top = {
        .screen = {.run = source->run,
                   .time_decimals = time_decimals(options->interval_ns),
                   .replay = replay,
                   .paused = replay,
                   .query = {.only_awake = options->only_awake, .order = {COLUMN_BAR}}},
        .source = source,
        .options = options,
        .due_ts = now_ns() + FIRST_FRAME_NS,
        .changed = true,
    };

    if (terminal_open())
        return FAILED;
    paint_start();
    screen_set_view(&top.screen, options->view);
    while (!top.screen.quitting && !stop_signal())
        take_turn(&top);
    terminal_close();
    finish_source(&top);
    if (top.screen.loss_reports)
        log_note("something was lost %lld times (%lld counted): 'tidemark stat' says what and when",
                 top.screen.loss_reports, top.screen.lost);
    screen_free(&top.screen);
    return top.status;
}
