/* A timeline as aligned text, a line for each event. */
#include <stdio.h>

#include "base/text.h"
#include "formats/escape.h"
#include "formats/stamp.h"
#include "formats/timeline.h"
#include "records/op.h"

#define CPU_WIDTH 4
#define EVENT_WIDTH 7
#define TID_WIDTH 7
#define COMM_WIDTH (COMM_SIZE - 1)
#define LABEL_SIZE (TID_WIDTH + 8 + 4 * COMM_SIZE + 1)

/* A thread's tid and name, rendered once for its many lines. */
struct label {
    i32 tid;
    char comm[COMM_SIZE];
    u8 padded; /* the length of `text`; 0 until it is rendered */
    u8 first;  /* where it starts and ends without its padding */
    u8 last;
    char text[LABEL_SIZE];
};

struct printer {
    const struct timeline *timeline;
    struct out *out;
    struct stamp stamp;
    int time_width;
    struct label idle;
    VEC(struct label) labels; /* by the thread's index */
};

static void render(struct label *label, const struct identity *who)
{
    char name[4 * COMM_SIZE];
    char tid[16] = "-";
    int padding = COMM_WIDTH - text_printable(name, sizeof(name), who->comm, sizeof(name));

    if (who->tid != NO_ID)
        snprintf(tid, sizeof(tid), "%d", who->tid);
    label->tid = who->tid;
    memcpy(label->comm, who->comm, COMM_SIZE);
    label->last = snprintf(label->text, LABEL_SIZE, "%*s %s", TID_WIDTH, tid, name);
    label->first = strspn(label->text, " ");
    label->padded = label->last;
    while (padding-- > 0)
        label->text[label->padded++] = ' ';
}

static const struct label *label_as(struct printer *printer, const struct thread *thread,
                                    const struct identity *who)
{
    while (printer->labels.count <= thread->index)
        *vec_add(&printer->labels) = (struct label){0};

    struct label *label = &printer->labels.items[thread->index];

    if (UNLIKELY(!label->padded || label->tid != who->tid ||
                 memcmp(label->comm, who->comm, COMM_SIZE) != 0))
        render(label, who);
    return label;
}

static const struct label *label_of(struct printer *printer, const struct thread *thread)
{
    return thread ? label_as(printer, thread, &thread->who) : &printer->idle;
}

/* Copies of a fixed size are several times faster than those of the text's own size. */
static void put_label(struct out *out, const struct label *label, int first, int last)
{
    if (LIKELY(last - first <= 32))
        memcpy(out_room(out, 32), label->text + first, 32);
    else
        memcpy(out_room(out, LABEL_SIZE), label->text + first, last - first);
    out->used += last - first;
}

INLINE void put_thread(struct printer *printer, const char *before, const struct thread *thread)
{
    const struct label *label = label_of(printer, thread);

    out_string(printer->out, before);
    put_label(printer->out, label, label->first, label->last);
}

INLINE void put_duration(struct out *out, const char *before, i64 ns)
{
    struct short_text duration = text_duration(ns);

    out_string(out, before);
    memcpy(out_room(out, sizeof(duration)), &duration, sizeof(duration));
    out->used += strlen(duration.text);
}

/* The columns before the details. `name` is EVENT_WIDTH wide, and `label` may be NULL. */
static void begin_line(struct printer *printer, const struct event *event, const char *name,
                       const struct label *label)
{
    struct out *out = printer->out;
    const char *time = stamp_text(&printer->stamp, printer->timeline->run, event->ts);
    char *start = out_room(out, 2 * sizeof(printer->stamp.text) + 16);
    char *at = start + max_i64(printer->time_width - printer->stamp.length, 0);
    int cpu = event->cpu;

    memset(start, ' ', sizeof(printer->stamp.text));
    memcpy(at, time, sizeof(printer->stamp.text));
    at += printer->stamp.length;
    memcpy(at, "    -  ", CPU_WIDTH + 3);
    for (int i = CPU_WIDTH; cpu >= 0 && i > 0 && (cpu || i == CPU_WIDTH); i--, cpu /= 10)
        at[i] = (char)('0' + cpu % 10);
    at = mempcpy(at + CPU_WIDTH + 3, name, EVENT_WIDTH);
    *at++ = ' ';
    out->used += at - start;
    if (label)
        put_label(out, label, 0, label->padded);
    else
        out_printf(out, "%*s %-*s", TID_WIDTH, "-", COMM_WIDTH, "-");
}

static void put_wait(struct out *out, const struct switch_event *sw)
{
    i64 throttled = clamp_i64(sw->next_throttled_ns, 0, sw->next_queued_ns);

    put_duration(out, "waited ", sw->next_queued_ns - throttled);
    if (throttled)
        put_duration(out, ", throttled ", throttled);
}

static void write_long_wait(struct printer *printer, const struct event *event)
{
    begin_line(printer, event, "wait   ", label_of(printer, event->sw.next));
    out_string(printer->out, "  ");
    put_wait(printer->out, &event->sw);
    put_thread(printer, "; follows ", event->thread);
}

static void write_switch(struct printer *printer, const struct event *event)
{
    static const char verbs[STATE_UNKNOWN + 1][13] = {
        [STATE_WAIT] = "  preempted ",  [STATE_THROTTLED] = "  throttled ",
        [STATE_SLEEP] = "  sleeps    ", [STATE_BLOCKED] = "  blocks    ",
        [STATE_DEAD] = "  ends      ",
    };
    const char *verb = verbs[event->sw.prev_state];

    begin_line(printer, event, "switch ", label_of(printer, event->thread));
    out_bytes(printer->out, event->thread && *verb ? verb : "            ", sizeof(*verbs) - 1);
    put_thread(printer, "-> ", event->sw.next);
    if (thread_is_selected(event->sw.next)) {
        out_string(printer->out, ", ");
        put_wait(printer->out, &event->sw);
    }
}

static void write_wake(struct printer *printer, const struct event *event)
{
    begin_line(printer, event, "wake   ", label_of(printer, event->thread));
    if (event->wake.context == WAKE_BY_THREAD) {
        put_thread(printer, "  by ", event->wake.waker);
    } else {
        out_string(printer->out, "  by ");
        out_string(printer->out, wake_context_names[event->wake.context]);
    }
}

static void write_new_name(struct printer *printer, const struct event *event, const char *name)
{
    begin_line(printer, event, name, label_as(printer, event->thread, event->next));
    put_thread(printer, "  was ", event->thread);
}

static void write_lost(struct printer *printer, const struct event *event)
{
    struct out *out = printer->out;

    begin_line(printer, event, "LOST   ", NULL);
    if (event->lost.count == UNMEASURED)
        out_string(out, "  an unknown number of ");
    else
        out_printf(out, "  %lld ", event->lost.count);
    escape_terminal(out, event->lost.what);
    if (event->lost.dur_ns > 0)
        put_duration(out, " in the last ", event->lost.dur_ns);
}

static void write_op(struct printer *printer, const struct event *event)
{
    const struct op *op = event->op;
    struct out *out = printer->out;

    begin_line(printer, event, "op     ", event->thread ? label_of(printer, event->thread) : NULL);
    out_printf(out, "  %s ", op_kind_name(op->kind));
    escape_terminal(out, op->name);
    if (op->pid != UNMEASURED)
        out_printf(out, " of process %lld", op->pid);
    put_duration(out, op->concurrent ? ", concurrent, took " : ", took ", op->dur_ns);
}

static void write_header(struct printer *printer, const struct event *event)
{
    stamp_text(&printer->stamp, printer->timeline->run, event->ts);
    printer->time_width = (int)max_i64(printer->stamp.length, sizeof("-99.000000") - 1);
    out_printf(printer->out, "%*s %*s  %-*s %*s %-*s  DETAIL", printer->time_width, "TIME",
               CPU_WIDTH, "CPU", EVENT_WIDTH, "EVENT", TID_WIDTH, "TID", COMM_WIDTH, "COMM");
}

/* Returns whether the event has a line. */
static bool write_line(struct printer *printer, const struct event *event)
{
    const struct thread *thread = event->thread;

    switch (event->type) {
    case EVENT_SWITCH:
        (printer->timeline->min_wait_ns > 0 ? write_long_wait : write_switch)(printer, event);
        return true;
    case EVENT_WAKE:
        write_wake(printer, event);
        return true;
    case EVENT_MIGRATE:
        begin_line(printer, event, "migrate", label_of(printer, thread));
        out_printf(printer->out, "  from CPU %d to %d", event->migrate.from, event->migrate.to);
        return true;
    case EVENT_FORK:
        begin_line(printer, event, "fork   ", label_of(printer, thread));
        out_string(printer->out, thread->who.tid == thread->who.pid ? "  process" : "  thread");
        if (event->parent)
            put_thread(printer, " made by ", event->parent);
        return true;
    case EVENT_EXEC:
        write_new_name(printer, event, "exec   ");
        return true;
    case EVENT_CHANGE:
        if (event_renames(event))
            write_new_name(printer, event, "rename ");
        return event_renames(event);
    case EVENT_EXIT:
        begin_line(printer, event, "exit   ", label_of(printer, thread));
        return true;
    case EVENT_GAP:
        begin_line(printer, event, "GAP    ", NULL);
        out_string(printer->out, "  events are missing from here on");
        return true;
    case EVENT_LOST:
        write_lost(printer, event);
        return true;
    case EVENT_TRIGGER:
        begin_line(printer, event, "TRIGGER", thread ? label_of(printer, thread) : NULL);
        out_string(printer->out, "  ");
        escape_terminal(printer->out, event->text);
        return true;
    case EVENT_OP:
        write_op(printer, event);
        return true;
    case EVENT_START:
        write_header(printer, event);
        return true;
    default:
        return false;
    }
}

static int text_write(void *writer, const struct event *event)
{
    struct printer *printer = writer;

    if (timeline_shows(printer->timeline, event) && write_line(printer, event))
        out_char(printer->out, '\n');
    return 0;
}

static int text_open(const struct timeline *timeline, void **writer)
{
    struct printer *printer = xcalloc(1, sizeof(*printer));

    printer->timeline = timeline;
    printer->out = timeline->out;
    render(&printer->idle, &(struct identity){.comm = "idle"});
    *writer = printer;
    return 0;
}

static void text_close(void *writer)
{
    struct printer *printer = writer;

    vec_free(&printer->labels);
    free(printer);
}

const struct timeline_format timeline_text = {
    .open = text_open,
    .write = text_write,
    .close = text_close,
};
