#include "jvm/ops/workers.h"

#include <stdint.h>

#include "jvm/ops/history.h"
#include "jvm/ops/roles.h"
#include "records/op.h"

/* The stretches that all threads together keep: 48 MiB. */
#define BUDGET (1 << 20)

struct worker {
    struct history history;
    unsigned roles;
    i32 pid;
    i32 tid;
    struct worker *next; /* with a role, in the same process */
};

struct workers {
    struct source source;
    struct source *inner;
    bool spans;
    i64 budget;
    i64 trusted_from;             /* the end of the last gap */
    VEC(struct worker *) threads; /* by index; NULL for one that is not followed */
    struct map by_tid;
    struct map by_pid; /* the first that has a role */
    struct event event;
    struct op op;
};

static struct worker *worker_of(const struct workers *self, const struct thread *thread)
{
    return thread && thread->index < self->threads.count ? self->threads.items[thread->index]
                                                         : NULL;
}

static void unlist(struct workers *self, struct worker *worker)
{
    struct worker *first = map_get(&self->by_pid, worker->pid);

    if (map_get(&self->by_tid, worker->tid) == worker)
        map_remove(&self->by_tid, worker->tid);
    if (!worker->roles)
        return;
    for (struct worker **link = &first; *link; link = &(*link)->next) {
        if (*link == worker) {
            *link = worker->next;
            break;
        }
    }
    if (first)
        map_put(&self->by_pid, worker->pid, first);
    else
        map_remove(&self->by_pid, worker->pid);
}

static void forget(struct workers *self, const struct thread *thread)
{
    struct worker *worker = worker_of(self, thread);

    if (!worker)
        return;
    unlist(self, worker);
    history_free(&worker->history, &self->budget);
    free(worker);
    self->threads.items[thread->index] = NULL;
}

/* Follows a thread under its latest identity, if that is of use. Returns it if it is new. */
static struct worker *follow(struct workers *self, const struct thread *thread,
                             const struct identity *who)
{
    unsigned roles = role_of(who->comm);
    struct worker *worker = worker_of(self, thread);
    bool known = worker;

    if (!who->selected || who->pid == NO_ID || (!roles && !self->spans)) {
        forget(self, thread);
        return NULL;
    }
    if (known)
        unlist(self, worker);
    else
        worker = xcalloc(1, sizeof(*worker));
    while (self->threads.count <= thread->index)
        *vec_add(&self->threads) = NULL;
    self->threads.items[thread->index] = worker;
    worker->roles = roles;
    worker->pid = who->pid;
    worker->tid = who->tid;
    map_put(&self->by_tid, who->tid, worker);
    if (roles) {
        worker->next = map_get(&self->by_pid, who->pid);
        map_put(&self->by_pid, who->pid, worker);
    }
    return known ? NULL : worker;
}

static void on_switch(struct workers *self, const struct event *event)
{
    struct worker *prev = worker_of(self, event->thread);
    struct worker *next = worker_of(self, event->sw.next);

    if (prev)
        history_add(&prev->history, event->ts, &(struct growth){event->sw.prev_run_ns},
                    event->sw.prev_state, &self->budget);
    if (next)
        history_add(&next->history, event->ts,
                    &(struct growth){0, event->sw.next_queued_ns, event->sw.next_throttled_ns},
                    STATE_RUN, &self->budget);
}

static void on_present(struct workers *self, const struct event *event)
{
    bool fresh = follow(self, event->thread, &event->thread->who);
    struct worker *worker = worker_of(self, event->thread);

    if (!worker)
        return;
    if (fresh || event->thread->state == STATE_UNKNOWN)
        history_restart(&worker->history, event->ts, event->present.state);
    else
        history_add(&worker->history, event->ts, &event->present.growth, event->present.state,
                    &self->budget);
}

/* A thread that is born, or takes on a role, had no part in what went before. */
static void on_arrival(struct workers *self, const struct event *event, const struct identity *who)
{
    const struct thread *thread = event->thread;
    struct worker *worker = follow(self, thread, who);

    if (!worker)
        return;
    if (event->type == EVENT_FORK)
        history_restart(&worker->history, event->ts, STATE_SLEEP);
    else
        history_restart(&worker->history, thread->since, thread->state);
    if (thread->who.selected)
        worker->history.known_from = self->inner->run->start_ts;
}

struct tally {
    i64 ns[STATE_COUNT];
    i64 workers; /* those that ran, leaders apart */
    i64 workers_run_ns;
    i64 busiest_ns;
    i64 leaders;
    bool forgotten;
    bool any;
};

static void tally_add(struct tally *tally, const struct worker *worker, i64 from, i64 to)
{
    i64 ns[STATE_COUNT] = {0};

    tally->any = true;
    tally->forgotten |= !history_sum(&worker->history, from, to, ns);
    for (int state = 0; state < STATE_COUNT; state++)
        tally->ns[state] += ns[state];
    if (!ns[STATE_RUN])
        return;
    if (worker->roles & ROLE_LEADER) {
        tally->leaders++;
        return;
    }
    tally->workers++;
    tally->workers_run_ns += ns[STATE_RUN];
    tally->busiest_ns = max_i64(tally->busiest_ns, ns[STATE_RUN]);
}

static struct tally count(const struct workers *self, const struct op *op, i64 to)
{
    unsigned role = op->concurrent ? ROLE_CONCURRENT : ROLE_PAUSE;
    const struct worker *worker;
    struct tally tally = {0};

    if (op->kind == OP_SPAN) {
        if ((worker = map_get(&self->by_tid, op->tid)))
            tally_add(&tally, worker, to - op->dur_ns, to);
        return tally;
    }
    for (worker = map_get(&self->by_pid, op->pid); worker; worker = worker->next) {
        if (worker->roles & role)
            tally_add(&tally, worker, to - op->dur_ns, to);
    }
    return tally;
}

static const struct event *fill_in(struct workers *self, const struct event *event)
{
    const struct op *op = event->op;
    i64 from = event->ts - op->dur_ns;

    /* A recording has what was measured with all of a JVM's threads, whatever is selected now. */
    if (op->wait_ns != UNMEASURED || op->pid == UNMEASURED || from < self->trusted_from ||
        threads_in_gap(self->inner->threads))
        return event;

    struct tally tally = count(self, op, event->ts);

    if (!tally.any || tally.forgotten)
        return event;
    self->op = *op;
    self->op.workers = tally.workers ? tally.workers : tally.leaders;
    self->op.run_ns = tally.ns[STATE_RUN];
    self->op.stolen_ns = tally.ns[STATE_STOLEN];
    self->op.wait_ns = tally.ns[STATE_WAIT];
    self->op.throttled_ns = tally.ns[STATE_THROTTLED];
    self->op.blocked_ns = tally.ns[STATE_BLOCKED];
    if (tally.workers > 1)
        self->op.imbalance = (i64)(1e6 - 1e6 * (double)tally.workers_run_ns /
                                             (double)(tally.busiest_ns * tally.workers));
    self->event = *event;
    self->event.op = &self->op;
    return &self->event;
}

static const struct event *take(struct workers *self, const struct event *event)
{
    switch (event->type) {
    case EVENT_START:
        self->trusted_from = self->inner->run->has & WANT_SWITCHES ? event->ts : INT64_MAX;
        break;
    case EVENT_SWITCH:
        on_switch(self, event);
        break;
    case EVENT_PRESENT:
        on_present(self, event);
        break;
    case EVENT_FORK:
        on_arrival(self, event, &event->thread->who);
        break;
    case EVENT_CHANGE:
    case EVENT_EXEC:
        on_arrival(self, event, event->next);
        break;
    case EVENT_EXIT:
        forget(self, event->thread);
        break;
    case EVENT_LOST:
        if (event->lost.closes_gap)
            self->trusted_from = max_i64(self->trusted_from, event->ts);
        break;
    case EVENT_OP:
        return fill_in(self, event);
    default:
        break;
    }
    return event;
}

static int workers_read(struct source *source, const struct event **event, int timeout_ms)
{
    struct workers *self = (struct workers *)source;
    int got = self->inner->read(self->inner, event, timeout_ms);

    if (got > 0)
        *event = take(self, *event);
    return got;
}

static void workers_close(struct source *source)
{
    struct workers *self = (struct workers *)source;

    self->inner->close(self->inner);
    vec_for_each (worker, &self->threads) {
        if (*worker)
            history_free(&(*worker)->history, &self->budget);
        free(*worker);
    }
    vec_free(&self->threads);
    map_free(&self->by_tid, NULL);
    map_free(&self->by_pid, NULL);
    free(self);
}

struct source *workers_over(struct source *inner, bool spans)
{
    struct workers *self = xcalloc(1, sizeof(*self));

    self->source = (struct source){
        .read = workers_read, .close = workers_close, .run = inner->run, .threads = inner->threads};
    self->inner = inner;
    self->spans = spans;
    self->budget = BUDGET;
    return &self->source;
}
