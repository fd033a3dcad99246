#include "jvm/gclog/alone.h"

#include <poll.h>

#include "base/clock.h"
#include "base/stop.h"

#define POLL_MS 50

struct input {
    struct log_reader *reader;
    const char *path;
    struct log_entry *head; /* its next operation, or NULL */
    i64 head_ts;
    i64 last_uptime_ns;
    i64 base_ns; /* the uptime of the JVMs that wrote to it before this one */
    i64 start_wall_ns;
};

struct log_source {
    struct source source;
    struct run run;
    struct threads *threads;
    VEC(struct input) inputs;
    i64 deadline; /* 0: none */
    enum clock_name wanted;
    bool started;
    bool flushed;
    bool failed;
    i64 now;
    i64 lost;
    struct event event;
};

static i64 uptime_of(struct input *input, struct stamp stamp)
{
    if (stamp.uptime_ns < input->last_uptime_ns - RESTART_NS) {
        i64 base_ns = input->base_ns + input->last_uptime_ns;

        if (stamp.wall_ns != UNMEASURED && input->start_wall_ns != UNMEASURED)
            base_ns = max_i64(base_ns, stamp.wall_ns - stamp.uptime_ns - input->start_wall_ns);
        if (!input->base_ns)
            log_note("%s holds several runs of a JVM: the uptime of each is counted on from the "
                     "one before",
                     input->path);
        input->base_ns = min_i64(base_ns, SCAN_MAX_TIME);
    }
    if (input->start_wall_ns == UNMEASURED && stamp.wall_ns != UNMEASURED)
        input->start_wall_ns = stamp.wall_ns - stamp.uptime_ns;
    input->last_uptime_ns = stamp.uptime_ns;
    return input->base_ns + stamp.uptime_ns;
}

static void place_head(struct log_source *self, struct input *input)
{
    struct stamp stamp = input->head->end;

    if (self->run.clock == CLOCK_NAME_REALTIME)
        input->head_ts = stamp.wall_ns;
    else
        input->head_ts = stamp.uptime_ns == UNMEASURED ? UNMEASURED : uptime_of(input, stamp);
}

/* Whether to wait for an input that has nothing now. A file that is followed may never grow. */
static bool fill_heads(struct log_source *self)
{
    bool complete = true;

    vec_for_each (input, &self->inputs) {
        int got = input->head || self->failed ? 0 : log_reader_next(input->reader, &input->head);

        self->failed |= got < 0;
        if (got > 0 && self->started)
            place_head(self, input);
        complete &= input->head || log_reader_fd(input->reader) < 0;
    }
    return complete;
}

/* Several JVMs' uptimes mean nothing beside each other, so several logs use dates if they can. */
static int choose_clock(struct log_source *self)
{
    const char *no_wall = NULL;
    const char *no_uptime = NULL;

    vec_for_each (input, &self->inputs) {
        if (input->head && input->head->end.wall_ns == UNMEASURED)
            no_wall = input->path;
        if (input->head ? input->head->end.uptime_ns == UNMEASURED
                        : log_reader_needs_zone(input->reader))
            no_uptime = input->path;
    }
    if (no_wall && self->wanted == CLOCK_NAME_REALTIME)
        return fail_usage("%s has no dates: leave out --clock, or log with the time decorator",
                          no_wall);
    if (no_wall && no_uptime && no_wall != no_uptime)
        return fail_usage("%s has no dates and %s no uptime: read them one at a time", no_wall,
                          no_uptime);
    if (no_wall && no_uptime)
        log_note("%s has no times, so every operation is put at 0: log with the time or uptime "
                 "decorator",
                 no_wall);
    if (!no_wall && (no_uptime || self->inputs.count > 1 || self->wanted == CLOCK_NAME_REALTIME))
        self->run.clock = CLOCK_NAME_REALTIME;
    return 0;
}

static int start(struct log_source *self)
{
    int err = choose_clock(self);
    i64 first = SCAN_MAX_TIME;

    if (err)
        return err;
    vec_for_each (input, &self->inputs) {
        if (!input->head)
            continue;
        place_head(self, input);
        if (input->head_ts != UNMEASURED)
            first = min_i64(first, input->head_ts - input->head->op.dur_ns);
    }
    self->now = first == SCAN_MAX_TIME || self->run.clock != CLOCK_NAME_REALTIME ? 0 : first;
    self->run.start_ts = self->now;
    if (self->run.clock == CLOCK_NAME_REALTIME)
        self->run.realtime_offset_ns = 0;
    else
        self->run.realtime_offset_ns = self->inputs.items[0].start_wall_ns;
    self->started = true;
    self->event = (struct event){.type = EVENT_START, .cpu = -1, .ts = self->now};
    return 1;
}

static int give(struct log_source *self, struct input *input)
{
    self->now = max_i64(self->now, input->head_ts);
    self->event =
        (struct event){.type = EVENT_OP, .cpu = -1, .ts = self->now, .op = entry_op(input->head)};
    input->head = NULL;
    self->flushed = false;
    return 1;
}

static int finish(struct log_source *self, enum end_reason reason)
{
    i64 damaged = 0;

    vec_for_each (input, &self->inputs)
        damaged += log_reader_damaged(input->reader);
    self->event = (struct event){.type = EVENT_END, .cpu = -1, .ts = self->now};
    if (damaged > self->lost) {
        self->event.type = EVENT_LOST;
        self->event.lost.what = "operations";
        self->event.lost.count = damaged - self->lost;
        self->event.lost.dur_ns = self->now - self->run.start_ts;
        self->lost = damaged;
        return 1;
    }
    self->event.end.reason = reason;
    self->event.end.dur_ns = self->now - self->run.start_ts;
    self->event.end.lost = self->lost;
    return 1;
}

/* Returns 1 with self->event set, 0 when there is nothing yet, or less. */
static int step(struct log_source *self)
{
    bool complete = fill_heads(self);
    bool late = self->deadline && now_ns() >= self->deadline;
    bool ended = true;
    struct input *first = NULL;

    vec_for_each (input, &self->inputs) {
        if (input->head && (!first || input->head_ts < first->head_ts))
            first = input;
        ended &= !input->head && log_reader_ended(input->reader);
    }
    if (!self->started && self->failed)
        return FAILED;
    if (!self->started)
        return (first && complete) || ended || late || stop_signal() ? start(self) : 0;
    if (self->failed || stop_signal())
        return finish(self, self->failed ? END_ERROR : END_SIGNAL);
    if (first && (complete || late))
        return give(self, first);
    if (ended || late)
        return finish(self, ended ? END_OF_INPUT : END_DURATION);
    if (self->flushed)
        return 0;
    self->flushed = true;
    self->event = (struct event){.type = EVENT_TICK, .cpu = -1, .ts = self->now};
    return 1;
}

static int source_read(struct source *source, const struct event **event, int timeout_ms)
{
    struct log_source *self = (struct log_source *)source;
    int got = step(self);

    if (!got) {
        struct pollfd ready[] = {{stop_fd(), POLLIN}, {-1, POLLIN}};

        vec_for_each (input, &self->inputs) {
            if (!input->head && ready[1].fd < 0)
                ready[1].fd = log_reader_fd(input->reader);
        }
        poll(ready, COUNT_OF(ready), timeout_ms < 0 ? POLL_MS : (int)min_i64(timeout_ms, POLL_MS));
    }
    *event = &self->event;
    return got;
}

static void source_close(struct source *source)
{
    struct log_source *self = (struct log_source *)source;

    vec_for_each (input, &self->inputs)
        log_reader_close(input->reader);
    vec_free(&self->inputs);
    threads_free(self->threads);
    free(self);
}

int log_source_open(const struct log_options *options, const struct source_config *config,
                    struct source **source)
{
    struct log_source *self = xcalloc(1, sizeof(*self));

    self->threads = threads_new();
    self->source = (struct source){
        .read = source_read, .close = source_close, .run = &self->run, .threads = self->threads};
    self->run = (struct run){.has = WANT_OPS, .clock = CLOCK_NAME_RELATIVE};
    self->wanted = config->clock;
    self->deadline = config->duration_ns ? now_ns() + config->duration_ns : 0;
    for (size_t i = 0; i < options->paths.count; i++) {
        struct input input = {.path = options->paths.items[i], .start_wall_ns = UNMEASURED};
        int err = log_reader_open(&input.reader, options, i);

        if (err) {
            source_close(&self->source);
            return err;
        }
        *vec_add(&self->inputs) = input;
    }
    *source = &self->source;
    return 0;
}
