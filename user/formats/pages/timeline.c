/* The timeline page. All its times are nanoseconds from the start of the run. */
#include "formats/timeline.h"
#include "base/text.h"
#include "formats/fields.h"
#include "formats/pages/page.h"
#include "views/lanes.h"
#include "views/stalls.h"

/* What a browser still opens in a few seconds. */
#define MAX_EVENTS 5000000
#define MAX_THREADS 200000
#define STALL_COUNT 30
#define STALL_CAUSES 3
/* A thread is named as a cause from this part of a stall up. */
#define LEAST_CAUSE_DIVISOR 10

EMBED(timeline_style, "timeline.css");
EMBED(timeline_body, "timeline.html");
EMBED(timeline_script, "timeline_lanes.js,timeline_model.js,timeline_chart.js,timeline_marks.js,"
                       "timeline_words.js,timeline.js");

static const struct page timeline_page = {"tidemark trace", timeline_style, timeline_body,
                                          timeline_script};

/* Operations, losses and triggers are written as they come, and the lanes at the end. */
struct writer {
    const struct timeline *timeline;
    struct out *out;
    struct lanes lanes;
    struct stalls *stalls;
    i64 events;
};

static int open_writer(const struct timeline *timeline, void **opened)
{
    if (timeline->min_wait_ns > 0)
        return fail_usage("the page draws every switch: leave out --min-wait");

    struct writer *writer = xcalloc(1, sizeof(*writer));
    writer->timeline = timeline;
    writer->out = timeline->out;
    writer->lanes = (struct lanes){.run = timeline->run, .threads = timeline->threads};
    writer->stalls = stalls_new(timeline->run, timeline->threads, STALL_COUNT, false);
    *opened = writer;
    return 0;
}

static void close_writer(void *context)
{
    struct writer *writer = context;

    lanes_free(&writer->lanes);
    stalls_free(writer->stalls);
    free(writer);
}

static i64 page_time(const struct writer *writer, i64 ts)
{
    return ts - writer->timeline->run->start_ts;
}

static void name_member(struct out *out, const char *member, const char *name)
{
    if (!name)
        return;
    out_printf(out, ",\"%s\":", member);
    page_name(out, name);
}

static void open_mark(struct writer *writer, const char *type, i64 ts)
{
    out_printf(writer->out, ",\n{\"type\":\"%s\",\"ts\":%lld", type, page_time(writer, ts));
}

static void write_op(struct writer *writer, const struct event *event)
{
    const struct op *op = event->op;
    struct out *out = writer->out;

    open_mark(writer, op_kind_name(op->kind), event->ts);
    name_member(out, "name", op->name);
    name_member(out, "cause", op->cause);
    name_member(out, "reason", op->reason);
    json_number(out, "dur_ns", op->dur_ns);
    json_number(out, "pid", op->pid);
    json_number(out, "tid", op->tid);
    out_string(out, op->concurrent ? ",\"concurrent\":true}" : "}");
}

static void write_mark(struct writer *writer, const struct event *event)
{
    struct out *out = writer->out;

    if (event->type == EVENT_OP) {
        write_op(writer, event);
        return;
    }
    if (event->type == EVENT_TRIGGER) {
        open_mark(writer, "trigger", event->ts);
        name_member(out, "name", event->text);
    } else {
        open_mark(writer, "lost", event->ts);
        name_member(out, "name", event->lost.what);
        json_number(out, "count", event->lost.count);
        json_number(out, "dur_ns", event->lost.dur_ns);
    }
    out_char(out, '}');
}

static void write_packed(struct out *out, const char *member, const packed_numbers *packed)
{
    out_printf(out, ",\"%s\":\"", member);
    if (packed->count)
        out_bytes(out, packed->items, packed->count);
    out_char(out, '"');
}

static void write_by_state(struct out *out, const i64 ns[STATE_COUNT])
{
    for (int state = 0; state < STATE_COUNT; state++) {
        out_string(out, state ? "," : ",\"ns\":[");
        out_integer(out, ns[state]);
    }
    out_char(out, ']');
}

static void write_thread(struct writer *writer, const struct thread_lane *lane)
{
    struct out *out = writer->out;

    out_printf(out, "%s\n{\"pid\":%d,\"tid\":%d", lane->number ? "," : "", lane->who.pid,
               lane->who.tid);
    name_member(out, "process", lane->who.process);
    vec_for_each (name, &lane->names) {
        out_printf(out, "%s[%lld,", name == lane->names.items ? ",\"names\":[" : ",",
                   page_time(writer, name->ts));
        page_name(out, name->comm);
        out_char(out, ']');
    }
    out_char(out, ']');
    write_by_state(out, lane->ns);
    write_packed(out, "spans", &lane->spans.packed);
    out_char(out, '}');
}

static void write_lanes(struct writer *writer)
{
    const struct lanes *lanes = &writer->lanes;
    struct out *out = writer->out;
    const char *divider = "";

    out_string(out, ",\n\"threads\":[");
    vec_for_each (lane, &lanes->thread_lanes)
        write_thread(writer, *lane);
    out_string(out, "],\n\"cpus\":[");
    vec_for_each (cpu, &lanes->cpu_lanes) {
        if (!cpu->seen)
            continue;
        out_printf(out, "%s\n{\"cpu\":%td", divider, cpu - lanes->cpu_lanes.items);
        write_packed(out, "spans", &cpu->spans.packed);
        out_char(out, '}');
        divider = ",";
    }
    out_char(out, ']');
    write_packed(out, "wakes", &lanes->wakes);
}

static void write_cause(struct out *out, const char *relation, const char *name, i64 ns)
{
    out_printf(out, ",[\"%s\",", relation);
    page_name(out, name);
    out_printf(out, ",%lld]", ns);
}

static void write_stall(struct writer *writer, const struct stall *stall)
{
    const struct thread_lane *lane = map_get(&writer->lanes.by_id, stall->id);
    struct out *out = writer->out;

    if (!lane)
        return;
    open_mark(writer, "stall", stall->ts);
    json_number(out, "dur_ns", stall->dur_ns);
    json_number(out, "thread", lane->number);
    json_number(out, "state", stall->state);
    json_number(out, "cut", stall->cut_start || stall->cut_end);
    out_string(out, ",\"causes\":[null");
    for (u32 i = 0; i < stall->behind_count && i < STALL_CAUSES; i++)
        if (stall->behind[i].ns >= stall->dur_ns / LEAST_CAUSE_DIVISOR)
            write_cause(out, "behind", stall->behind[i].who.comm, stall->behind[i].ns);
    if (stall->during_count)
        write_cause(out, "during", stall->during[0].name, stall->during[0].ns);
    if (stall->waker_count && stall->woken_by[0].context == WAKE_BY_THREAD &&
        stall->state >= STATE_SLEEP)
        write_cause(out, "woken by", stall->woken_by[0].who.comm, 0);
    out_string(out, "]}");
}

static void finish(struct writer *writer, const struct event *end, const char *caveat)
{
    const struct run *run = writer->timeline->run;
    struct out *out = writer->out;
    size_t count;

    lanes_add(&writer->lanes, end);
    stalls_add(writer->stalls, end);
    const struct stall *stalls = stalls_worst(writer->stalls, &count);
    for (size_t i = 0; i < count; i++)
        write_stall(writer, &stalls[i]);
    out_char(out, ']');

    i64 start = run_time(run, run->start_ts);
    i64 seconds = max_i64(start, 0) / SECOND;
    json_text(out, "clock", clock_names[run->clock]);
    json_number(out, "start_s", seconds);
    json_number(out, "start_ns", start - seconds * SECOND);
    page_realtime(out, run->start_ts + run->realtime_offset_ns);
    json_number(out, "dur_ns", page_time(writer, end->ts));
    json_number(out, "events", writer->events);
    name_member(out, "kernel", run->kernel);
    name_member(out, "caveat", caveat);
    write_lanes(writer);
    out_char(out, '}');
    page_end(out, &timeline_page);
}

/* What came so far is still written, since a live run cannot be had again. */
static int overflow(struct writer *writer, i64 ts)
{
    i64 dur_ns = page_time(writer, ts);
    bool too_long = writer->events == MAX_EVENTS;
    char *caveat = xasprintf(
        "a page holds %d %s, so this one ends after %s: %s", too_long ? MAX_EVENTS : MAX_THREADS,
        too_long ? "events" : "threads", text_duration(dur_ns).text,
        too_long ? "trace for less with -d, or record and pick a part with --from and --to"
                 : "select fewer threads, as with -p, or trace for less");

    finish(writer, &(struct event){.type = EVENT_END, .cpu = -1, .ts = ts, .end.dur_ns = dur_ns},
           caveat);
    log_note("%s", caveat);
    free(caveat);
    return FAILED;
}

static int write_event(void *context, const struct event *event)
{
    struct writer *writer = context;

    if (event->type == EVENT_END) {
        finish(writer, event, event->end.reason == END_ERROR ? "an error ended the trace" : NULL);
        return 0;
    }
    if (event->type == EVENT_START) {
        page_begin(writer->out, &timeline_page);
        out_string(writer->out, "{\"marks\":[null");
    } else if (event->type > EVENT_REPORT) {
        if (writer->events == MAX_EVENTS || writer->lanes.thread_lanes.count >= MAX_THREADS)
            return overflow(writer, event->ts);
        writer->events++;
    }
    if (event->type == EVENT_OP || event->type == EVENT_LOST || event->type == EVENT_TRIGGER)
        write_mark(writer, event);
    lanes_add(&writer->lanes, event);
    stalls_add(writer->stalls, event);
    return 0;
}

const struct timeline_format timeline_html = {
    .want = STALLS_WANTS,
    .binary = true,
    .open = open_writer,
    .write = write_event,
    .close = close_writer,
};
