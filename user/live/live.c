/* A live run as a source: when to report, how far the timeline is complete, and when to end. */
#include "live/live.h"

#include <limits.h>

#include "base/clock.h"
#include "base/stop.h"
#include "live/probe.h"
#include "live/session.h"

#define TIMELINE_TICK_NS (50 * MILLISECOND)
#define TOTALS_TICK_NS (100 * MILLISECOND)
#define SPARSE_TICK_NS (200 * MILLISECOND) /* for a timeline with no switches */

/* An event can be dated this much before it is written: a run queue's clock may be a tick old. */
#define LATENESS_NS (12 * MILLISECOND)

/* While events are being lost, threads are looked for again no more often than this. */
#define MEND_PERIOD_NS (500 * MILLISECOND)

/* How long memory that a burst took is kept for the next one. */
#define SHED_PERIOD_NS (2 * SECOND)

/* Events given between looks at the clock, while a backlog is worked off. */
#define EVENTS_PER_LOOK 4096

enum loss {
    LOSS_THREADS,
    LOSS_WAITS,
    LOSS_HOOKS,
    LOSS_KINDS,
};

struct live {
    struct source source;
    struct session session;
    i64 deadline;
    i64 next_tick;
    i64 next_report;
    i64 next_mend;
    i64 next_shed;
    i64 complete_ts; /* the timeline may be given up to here */
    i64 loss_checked_ts;
    i64 losses[LOSS_KINDS]; /* reported so far */
    i64 lost;
    u32 events_given;
    bool ending;
    struct report report;

    /* Events of the run itself, which follow those of the timeline. */
    struct event pending[2 * LOSS_KINDS + 3];
    size_t pending_count;
    size_t pending_given;
};

void live_inject(struct live *live, const struct event *event, u64 thread_id, void *owned)
{
    timeline_inject(live->session.timeline, event, thread_id, owned);
}

const struct threads *live_threads(const struct live *live)
{
    return timeline_threads(live->session.timeline);
}

int live_program_pid(const struct live *live)
{
    return live->session.child ? child_pid(live->session.child) : 0;
}

static struct event *add_pending(struct live *live, enum event_type type, i64 ts)
{
    struct event *event = &live->pending[live->pending_count++];

    *event = (struct event){.type = type, .cpu = -1, .ts = ts};
    return event;
}

/* What the kernel could only count, and so is placed no better than between two looks. */
static void report_losses(struct live *live, i64 ts)
{
    static const char *const names[] = {"threads", "waits", "hooks"};
    const struct session *session = &live->session;
    i64 vanished = session->meter ? meter_vanished(session->meter) : 0;
    i64 totals[LOSS_KINDS] = {
        max_i64((i64)session->kernel->shared->lost_threads, vanished),
        (i64)session->kernel->shared->lost_waits,
        kernel_missed_hooks(session->kernel),
    };

    for (int kind = 0; kind < LOSS_KINDS; kind++) {
        if (totals[kind] <= live->losses[kind])
            continue;

        struct event *event = add_pending(live, EVENT_LOST, ts);

        event->lost.what = names[kind];
        event->lost.count = totals[kind] - live->losses[kind];
        event->lost.dur_ns = ts - live->loss_checked_ts;
        live->losses[kind] = totals[kind];
    }
    live->loss_checked_ts = ts;
}

static int make_report(struct live *live, i64 *ts)
{
    struct session *session = &live->session;
    int err = meter_report(session->meter, &live->report, ts);
    i64 interval = session->config->interval_ns;

    if (err)
        return err;
    live->report.counters_missing = counters_missing(session->counters);
    report_losses(live, *ts);
    add_pending(live, EVENT_REPORT, *ts)->report = &live->report;

    /* Reports keep their rhythm. One that a slow reader delayed is simply longer. */
    i64 passed = *ts - session->run.start_ts;

    live->next_report = interval ? *ts + interval - passed % interval : LLONG_MAX;
    return 0;
}

static int finish_timeline(struct live *live, i64 *ts)
{
    struct session *session = &live->session;
    int err = 0;

    /* If the reader kept us past the deadline, it is too late to see the threads as they were. */
    if (now_ns() - TIMELINE_TICK_NS > live->deadline)
        *ts = max_i64(live->deadline, live->complete_ts);
    else if (session->kernel->settings->switches || timeline_is_stale(session->timeline))
        err = timeline_snapshot(session->timeline, ts);
    feed_flush(&session->feed);
    vec_for_each (probe, &session->config->probes) {
        if ((*probe)->finish)
            (*probe)->finish(*probe, *ts);
    }
    live->complete_ts = *ts;
    report_losses(live, *ts);
    return err;
}

static void finish(struct live *live, enum end_reason reason, int status)
{
    struct session *session = &live->session;
    i64 ts = now_ns();
    int err = session->meter ? make_report(live, &ts) : finish_timeline(live, &ts);
    struct event *event = add_pending(live, EVENT_END, ts);

    kernel_detach(session->kernel);
    event->end.reason = err ? END_ERROR : reason;
    event->end.dur_ns = ts - session->run.start_ts;
    event->end.clamped = (i64)session->kernel->shared->clamped;
    event->end.status = status;
    live->ending = true;
    if (!session->kernel->shared->ever_selected)
        log_note("no thread matched the selection: check it against ps -eL");
}

static bool finish_if_due(struct live *live)
{
    int status;

    if (stop_signal())
        finish(live, END_SIGNAL, 0);
    else if (session_targets_gone(&live->session, &status))
        finish(live, END_TARGET_EXIT, status);
    else if (now_ns() >= live->deadline)
        finish(live, END_DURATION, 0);
    return live->ending;
}

static int advance_timeline(struct live *live, i64 now)
{
    struct session *session = &live->session;
    i64 complete = now - LATENESS_NS;
    i64 mended;
    int err = 0;

    feed_flush(&session->feed);
    if (timeline_is_stale(session->timeline) && now >= live->next_mend) {
        err = timeline_snapshot(session->timeline, &mended);
        live->next_mend = mended + MEND_PERIOD_NS;
    }
    vec_for_each (probe, &session->config->probes) {
        if ((*probe)->catch_up)
            complete = min_i64(complete, (*probe)->catch_up(*probe, now - LATENESS_NS));
    }
    live->complete_ts = max_i64(live->complete_ts, complete);
    report_losses(live, live->complete_ts);
    return err;
}

static i64 tick_period(const struct session *session)
{
    if (session->meter)
        return TOTALS_TICK_NS;
    return session->kernel->settings->switches ? TIMELINE_TICK_NS : SPARSE_TICK_NS;
}

static int tick(struct live *live, i64 now)
{
    struct session *session = &live->session;
    int err = session_refresh(session);

    live->next_tick = now + tick_period(session);
    if (now >= live->next_shed) {
        session_shed(session);
        live->next_shed = now + SHED_PERIOD_NS;
    }
    if (session->meter) {
        feed_deliver(&session->feed);
        add_pending(live, EVENT_TICK, now);
        return err;
    }
    if (!err)
        err = advance_timeline(live, now);
    add_pending(live, EVENT_TICK, live->complete_ts);
    return err;
}

/* Waits until there is work or `give_up` comes, and does it. Returns whether there was any. */
static bool work(struct live *live, i64 give_up)
{
    struct session *session = &live->session;

    if (session->meter)
        meter_release(session->meter);
    session_wait(session, min_i64(min_i64(live->next_tick, live->next_report),
                                  min_i64(live->deadline, give_up)));

    /* Read first, so that a report due with the deadline is made once, as the last. */
    i64 now = now_ns();
    i64 ts;
    int err = 0;

    if (finish_if_due(live))
        return true;
    if (now >= live->next_report)
        err = make_report(live, &ts);
    else if (now >= live->next_tick)
        err = tick(live, now);
    if (err)
        finish(live, END_ERROR, 0);
    return live->pending_count || now < give_up;
}

static const struct event *next_of_timeline(struct live *live)
{
    struct session *session = &live->session;

    /* The tick that waits for this backlog gives way to the end. */
    if (++live->events_given % EVENTS_PER_LOOK == 0 && !live->ending &&
        (stop_signal() || now_ns() >= live->deadline) && live->pending_count <= 1) {
        live->pending_count = live->pending_given = 0;
        finish_if_due(live);
    }
    return timeline_next(session->timeline, live->complete_ts);
}

static const struct event *next_event(struct live *live)
{
    bool starting = live->pending_count && live->pending[live->pending_given].type == EVENT_START;
    const struct event *event = live->session.timeline && !starting ? next_of_timeline(live) : NULL;

    if (event || !live->pending_count)
        return event;
    event = &live->pending[live->pending_given++];
    if (live->pending_given == live->pending_count)
        live->pending_count = live->pending_given = 0;
    return event;
}

static int live_read(struct source *source, const struct event **given, int timeout_ms)
{
    struct live *live = (struct live *)source;
    const struct event *event = next_event(live);

    if (!event) {
        i64 give_up = timeout_ms < 0 ? LLONG_MAX : now_ns() + timeout_ms * MILLISECOND;

        if (live->ending)
            return fail("the run has ended");
        while (!event && work(live, give_up))
            event = next_event(live);
        if (!event)
            return 0;
    }
    if (event->type == EVENT_LOST)
        live->lost += max_i64(event->lost.count, 0);
    if (event->type == EVENT_END)
        ((struct event *)event)->end.lost = live->lost;
    vec_for_each (probe, &live->session.config->probes) {
        if ((*probe)->observe)
            (*probe)->observe(*probe, event);
    }
    *given = event;
    return 1;
}

static void live_request_report(struct source *source)
{
    struct live *live = (struct live *)source;

    if (live->session.meter)
        live->next_report = 0;
}

static void live_close(struct source *source)
{
    struct live *live = (struct live *)source;

    session_close(&live->session);
    free(live);
}

int live_open(const struct source_config *config, struct source **source)
{
    struct live *live = xcalloc(1, sizeof(*live));
    struct session *session = &live->session;
    int err = session_open(session, config, live);
    i64 start = session->run.start_ts;

    if (err) {
        live_close(&live->source);
        return err;
    }
    live->source = (struct source){live_read, live_request_report, live_close, &session->run,
                                   session->timeline ? live_threads(live) : NULL};
    live->deadline = config->duration_ns ? start + config->duration_ns : LLONG_MAX;
    live->next_report =
        session->meter && config->interval_ns ? start + config->interval_ns : LLONG_MAX;
    live->next_tick = live->complete_ts = live->loss_checked_ts = start;
    live->next_shed = start + SHED_PERIOD_NS;
    add_pending(live, EVENT_START, start);
    *source = &live->source;
    return 0;
}
