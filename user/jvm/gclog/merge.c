#include "jvm/gclog/merge.h"

#include "base/text.h"
#include "jvm/gclog/twins.h"
#include "jvm/ops/roles.h"

/* How long a logged pause waits for the probes' account of it, which has the exact times. */
#define PATIENCE_NS (10 * MILLISECOND)

/*
 * Doubt, and settling in a safepoint, make a logged operation due no more than this before its end.
 */
#define EARLIEST_NS (10 * MILLISECOND)

/* How far to look either way for the log's account: a throttled JVM writes its line late. */
#define REACH_NS SECOND

/* The operations that are remembered in case a log tells of them late, as -Xlog:async does. */
#define MAX_SINGLES 32

struct input {
    struct aligned_log log;
    bool patient;     /* the probes have told of its pauses, or have yet to miss one */
    i64 collected_ts; /* the end of the last pause that both told of */
    i64 given;
    i64 twins;
};

struct log_merge {
    struct source source;
    struct source *inner;
    VEC(struct input) inputs;
    const struct event *held; /* of `inner`, until all before it has been given */
    i64 now;
    i64 quiet_until; /* no log has anything to give before this */
    bool threads_changed;
    bool failed;
    i64 lost;
    struct single {
        struct op *op;
        i64 ts;
    } singles[MAX_SINGLES];
    size_t single_count;

    struct event event;
    struct log_entry entry;
    struct event combined_event;
    struct log_entry combined_entry;
    struct op combined;
};

/* The one JVM in the timeline, or the one among several that has the pid that was logged. */
static i64 find_jvm(const struct threads *threads, i64 logged_pid)
{
    i64 pid = UNMEASURED;
    bool several = false;

    for (u32 i = 0; threads && i < threads_limit(threads); i++) {
        const struct thread *thread = threads_at(threads, i);

        if (!thread || !thread->who.selected || thread->who.pid == NO_ID ||
            !role_of(thread->who.comm))
            continue;
        if (thread->who.pid == logged_pid)
            return logged_pid;
        several |= pid != UNMEASURED && pid != thread->who.pid;
        pid = thread->who.pid;
    }
    return several ? UNMEASURED : pid;
}

static void identify(struct log_merge *self, struct aligned_log *log)
{
    if (log->pid == UNMEASURED && self->threads_changed && log->window.count)
        log->pid = find_jvm(self->inner->threads, log->window.items[0].entry.op.pid);
}

static void read_logs(struct log_merge *self, i64 ts)
{
    const struct run *run = self->inner->run;
    bool identified = true;

    vec_for_each (input, &self->inputs) {
        struct aligned_log *log = &input->log;

        while (log->window.count && log->window.items[0].given &&
               log->window.items[0].ts < self->now - REACH_NS)
            aligned_remove(log, log->window.items);
        if (!self->failed && ts >= log->read_until)
            self->failed = aligned_read(log, run, run->start_ts, ts) < 0;
        identify(self, log);
        identified &= log->window.count > 0;
    }
    self->threads_changed &= !identified;
}

static i64 due_at(const struct input *input, const struct placed *placed)
{
    if (placed->settled)
        return placed->ts;
    if (input->patient && !placed->entry.op.concurrent)
        return placed->ts + PATIENCE_NS;
    return placed->ts - placed->doubt_ns / 2;
}

static const struct event *give(struct log_merge *self, struct input *input, struct placed *placed)
{
    i64 ts = placed->settled ? placed->ts : placed->ts - placed->doubt_ns / 2;

    self->entry = placed->entry;
    self->now = clamp_i64(ts, self->now, self->held->ts);
    self->event = (struct event){EVENT_OP, -1, self->now, .op = entry_op(&self->entry)};
    if (input->log.pid != UNMEASURED && input->log.pid != self->entry.op.pid) {
        self->entry.op.pid = input->log.pid;
        self->entry.op.tid = UNMEASURED; /* it is of another pid namespace */
    }
    input->patient &= placed->settled || placed->entry.op.concurrent;
    input->given++;
    input->log.given++;
    placed->given = true;
    return &self->event;
}

/* Whether the probes' account of it has been given already. */
static bool came_late(struct log_merge *self, struct input *input, const struct placed *placed)
{
    for (struct single *single = self->singles; single < self->singles + MAX_SINGLES; single++) {
        if (!single->op || single->op->pid != input->log.pid ||
            !twin_is(&input->log, placed, single->op, single->ts))
            continue;
        free(single->op);
        single->op = NULL;
        input->twins++;
        return true;
    }
    return false;
}

/* The next logged operation that belongs before the held event, or NULL. */
static struct placed *next_due(struct log_merge *self, struct input **from)
{
    bool last = self->held->type == EVENT_END;

    struct placed *first = NULL;
    i64 first_due = SCAN_MAX_TIME;

    read_logs(self, self->held->ts + 2 * MILLISECOND);
    self->quiet_until = SCAN_MAX_TIME;
    vec_for_each (input, &self->inputs) {
        self->quiet_until =
            min_i64(self->quiet_until, max_i64(input->log.read_until, 0) - 2 * MILLISECOND);
        vec_for_each (placed, &input->log.window) {
            i64 due = last ? placed->ts - placed->doubt_ns : due_at(input, placed);

            if (!placed->settled && placed->ts - input->log.disorder_ns - EARLIEST_NS > first_due)
                break;
            if (!placed->given && due < first_due) {
                *from = input;
                first = placed;
                first_due = due;
            }
        }
    }
    self->quiet_until = min_i64(self->quiet_until, first_due);
    return first_due <= self->held->ts ? first : NULL;
}

static const struct event *next_logged(struct log_merge *self)
{
    struct input *input = NULL;

    for (struct placed *placed; (placed = next_due(self, &input));) {
        if (!came_late(self, input, placed))
            return give(self, input, placed);
        aligned_remove(&input->log, placed);
    }
    return NULL;
}

static struct placed *find_twin(struct log_merge *self, struct aligned_log *log)
{
    const struct op *op = self->held->op;
    i64 ts = self->held->ts;
    struct placed *twin = twin_find(log, op, ts);

    if (op->kind != OP_SAFEPOINT || (twin && twin->entry.op.dur_ns == op->dur_ns) ||
        !aligned_search(log, op, ts))
        return twin;
    self->failed |= aligned_read(log, self->inner->run, ts - op->dur_ns, ts + REACH_NS) < 0;
    return twin_find(log, op, ts);
}

/* Replaces the held operation by what it and a log say together, or drops it if that was given. */
static void match(struct log_merge *self)
{
    const struct op *op = self->held->op;
    i64 ts = self->held->ts;

    read_logs(self, ts + REACH_NS);
    self->quiet_until = UNMEASURED;
    vec_for_each (input, &self->inputs) {
        struct aligned_log *log = &input->log;

        if (log->pid != UNMEASURED && log->pid != op->pid)
            continue;

        struct placed *twin = find_twin(self, log);

        if (twin) {
            log->pid = op->pid;
            if (!op->concurrent)
                aligned_confirm(log, twin, ts);
        }
        if (op->kind == OP_SAFEPOINT && log->pid == op->pid) {
            input->patient = true;
            if (twin || input->collected_ts < ts - op->dur_ns)
                twin_settle_pauses(log, op, ts, twin);
        } else if (twin && !op->concurrent) {
            input->collected_ts = ts;
        }
        if (!twin)
            continue;
        input->twins++;
        self->combined_entry = twin->entry;
        self->combined = twin_combine(&self->combined_entry, op);
        self->combined_event = *self->held;
        self->combined_event.op = &self->combined;
        self->held = twin->given ? NULL : &self->combined_event;
        aligned_remove(log, twin);
        return;
    }

    struct single *single = &self->singles[self->single_count++ % MAX_SINGLES];

    free(single->op);
    *single = (struct single){op_copy(op), ts};
}

static void explain_absence(const struct input *input, i64 end_ts)
{
    const struct aligned_log *log = &input->log;
    i64 after_ns = log->window.count ? log->window.items[0].ts - end_ts : UNMEASURED;
    const char *remedy = "check that it is the log of this JVM";

    if (log->by_uptime)
        remedy = "it has no dates, so log with the time decorator, or copy it with cp -p";
    else if (log_reader_needs_zone(log->reader))
        remedy = "check --time-zone";
    if (log_reader_unrecognised(log->reader))
        log_note("no GC log was written to %s: check the JVM's -Xlog option", log->path);
    else if (after_ns != UNMEASURED || log->nearest_ns != UNMEASURED)
        log_note("nothing in %s falls within the trace (the nearest is %s %s it): %s", log->path,
                 text_duration(after_ns != UNMEASURED ? after_ns : log->nearest_ns).text,
                 after_ns != UNMEASURED ? "after" : "before", remedy);
}

static void explain(const struct input *input, i64 end_ts)
{
    const struct aligned_log *log = &input->log;

    if (!input->given && !input->twins)
        explain_absence(input, end_ts);
    else if (log->by_uptime && !log->origin_exact)
        log_note("%s has no dates, so it was lined up by the time of the file's last change, "
                 "which is good to 4 ms unless it was copied: the time decorator is surer",
                 log->path);
    if (log_reader_needs_zone(log->reader) && !log->options->zone.given)
        log_note("the times in %s have no zone, and were taken to be in this host's: give "
                 "--time-zone if its JVM has another",
                 log->path);
}

/* Says what could not be read, and then ends. */
static const struct event *finish(struct log_merge *self)
{
    i64 damaged = 0;

    vec_for_each (input, &self->inputs)
        damaged += log_reader_damaged(input->log.reader);
    if (damaged > self->lost) {
        self->event = (struct event){EVENT_LOST, -1, self->held->ts,
                                     .lost = {"operations", damaged, self->held->end.dur_ns}};
        self->lost = damaged;
        return &self->event;
    }
    vec_for_each (input, &self->inputs) {
        if (!self->failed)
            explain(input, self->held->ts);
    }
    self->event = *self->held;
    self->event.end.lost += self->lost;
    if (self->failed)
        self->event.end.reason = END_ERROR;
    self->held = NULL;
    return &self->event;
}

static void hold(struct log_merge *self, const struct event *event)
{
    self->held = event;
    if (event->type == EVENT_OP && event->op->kind != OP_SPAN) {
        match(self);
    } else if (event->type == EVENT_START) {
        self->now = event->ts;
        vec_for_each (input, &self->inputs)
            input->patient =
                self->inner->run->has & WANT_OPS && !log_reader_needs_zone(input->log.reader);
    }
}

static int merge_read(struct source *source, const struct event **event, int timeout_ms)
{
    struct log_merge *self = (struct log_merge *)source;

    while (!self->held) {
        int got = self->inner->read(self->inner, event, timeout_ms);

        if (got <= 0)
            return got;
        hold(self, *event);
    }

    const struct event *held = self->held;

    if (held->type != EVENT_START && (held->ts >= self->quiet_until || held->type == EVENT_END) &&
        (*event = next_logged(self)))
        return 1;
    if (held->type == EVENT_END) {
        *event = finish(self);
        return 1;
    }
    self->threads_changed |= held->type >= EVENT_PRESENT && held->type <= EVENT_EXIT;
    self->now = held->ts;
    self->held = NULL;
    *event = held;
    return 1;
}

void log_merge_free(struct log_merge *merge)
{
    if (!merge)
        return;
    vec_for_each (input, &merge->inputs)
        aligned_close(&input->log);
    vec_free(&merge->inputs);
    for (size_t i = 0; i < MAX_SINGLES; i++)
        free(merge->singles[i].op);
    free(merge);
}

static void merge_close(struct source *source)
{
    struct log_merge *self = (struct log_merge *)source;

    self->inner->close(self->inner);
    log_merge_free(self);
}

int log_merge_open(struct log_merge **merge, const struct log_options *options)
{
    struct log_merge *self = xcalloc(1, sizeof(*self));

    for (size_t i = 0; i < options->paths.count; i++) {
        struct input *input = vec_add(&self->inputs);

        *input = (struct input){0};
        if (aligned_open(&input->log, options, i)) {
            log_merge_free(self);
            return FAILED;
        }
    }
    self->quiet_until = UNMEASURED;
    *merge = self;
    return 0;
}

struct source *log_merge_over(struct log_merge *merge, struct source *inner)
{
    merge->inner = inner;
    merge->source = (struct source){
        .read = merge_read, .close = merge_close, .run = inner->run, .threads = inner->threads};
    return &merge->source;
}
