#include "store/flight.h"

#include "base/text.h"
#include "store/writer.h"

/* Triggers that come faster than this share a file, so that a storm of them cannot flood a disk. */
#define FILE_SPACING_NS (250 * MILLISECOND)

/* Memory is given back a segment at a time, so none may take more than this share of it. */
#define SEGMENT_SHARE 8

/* The chunks from one keyframe to the next. */
struct segment {
    struct segment *next;
    i64 first_ts;
    i64 serial;
    i64 event_bytes;
    byte_list bytes;
};

struct flight {
    const struct flight_options *options;
    const struct source *source;
    struct writer *writer;
    struct segment *oldest;
    struct segment *newest;
    i64 size;
    char *cause; /* of the file that is due, or NULL */
    i64 trigger_ts;
    i64 due_ts;
    i64 earliest_ts; /* for the end of the next file */
    i64 written;
    i64 failed;
};

static void drop_oldest(struct flight *flight)
{
    struct segment *segment = flight->oldest;

    flight->oldest = segment->next;
    flight->size -= segment->bytes.count;
    vec_free(&segment->bytes);
    free(segment);
}

static void add_segment(struct flight *flight, i64 first_ts, i64 serial)
{
    struct segment *segment = xcalloc(1, sizeof(*segment));
    struct segment *last = flight->newest;

    *segment = (struct segment){.first_ts = first_ts, .serial = serial};
    if (last && last->bytes.count) {
        last->bytes.items = xrealloc(last->bytes.items, last->bytes.count, 1);
        last->bytes.capacity = last->bytes.count;
    }
    *(last ? &last->next : &flight->oldest) = segment;
    flight->newest = segment;
}

/* Drops what is older than is wanted, and for lack of memory all that the anchor does not need. */
static void drop_before(struct flight *flight, i64 anchor_ts)
{
    for (const struct segment *next; (next = flight->oldest->next); drop_oldest(flight)) {
        bool full = flight->size > flight->options->memory;

        if (next->first_ts >= anchor_ts - (full ? 0 : flight->options->last_ns))
            return;
    }
}

static void keep_chunk(void *context, const struct chunk *chunk)
{
    struct flight *flight = context;
    const struct chunk_header *header = &chunk->header;
    i64 memory = flight->options->memory;

    if (header->flags & KEYFRAME_FIRST)
        add_segment(flight, header->first_ts, header->serial);
    flight->size += chunk->size;
    drop_before(flight, flight->cause ? flight->trigger_ts : header->last_ts);
    put_bytes(&flight->newest->bytes, chunk->bytes, chunk->size);
    if (header->kind == CHUNK_EVENTS)
        flight->newest->event_bytes += chunk->size;
    if (flight->newest->event_bytes >= memory / SEGMENT_SHARE)
        writer_ask_keyframe(flight->writer);
    /* What follows a trigger must not push the trigger itself out. */
    if (flight->cause && flight->size + (i64)chunk->size > memory &&
        (!flight->oldest->next || flight->oldest->next->first_ts >= flight->trigger_ts))
        flight->due_ts = min_i64(flight->due_ts, header->last_ts);
}

struct flight *flight_new(const struct flight_options *options, const struct source *source)
{
    struct flight *flight = xcalloc(1, sizeof(*flight));

    flight->options = options;
    flight->source = source;
    flight->writer = writer_new(source, keep_chunk, flight);
    flight->earliest_ts = source->run->start_ts;
    add_segment(flight, source->run->start_ts, 0);
    return flight;
}

void flight_free(struct flight *flight)
{
    if (!flight)
        return;
    while (flight->oldest)
        drop_oldest(flight);
    writer_free(flight->writer);
    free(flight->cause);
    free(flight);
}

i64 flight_written(const struct flight *flight)
{
    return flight->written;
}

i64 flight_failed(const struct flight *flight)
{
    return flight->failed;
}

/* Returns the name of what it wrote, or NULL. */
static const char *put_file(struct flight *flight, const struct run *run, i64 ts,
                            const struct event *end)
{
    const struct flight_options *options = flight->options;
    struct out *out = options->stream;

    if (!out && shelf_begin(options->shelf, &out))
        return NULL;
    writer_put_opening(flight->writer, out, run, flight->oldest->serial, 0);
    for (const struct segment *segment = flight->oldest; segment; segment = segment->next)
        if (segment->bytes.count)
            out_bytes(out, segment->bytes.items, segment->bytes.count);
    writer_put_ending(flight->writer, out, ts, end);
    if (options->stream)
        return out_flush(out) < 0 ? NULL : out->name;
    return shelf_finish(options->shelf, out);
}

static void write_file(struct flight *flight, i64 ts, const struct event *end)
{
    const struct flight_options *options = flight->options;
    struct run run = *flight->source->run;
    i64 wanted_ts = max_i64(flight->trigger_ts - options->last_ns, run.start_ts);

    writer_flush(flight->writer);
    run.start_ts = max_i64(wanted_ts, flight->oldest->first_ts + (flight->oldest->serial > 0));
    run.origin_ts = flight->trigger_ts;

    const char *name = put_file(flight, &run, ts, end);
    bool cramped = run.start_ts > wanted_ts || (!end && ts < run.origin_ts + options->after_ns);

    if (name)
        log_note("%s: wrote %s, with %s before it and %s after%s", flight->cause, name,
                 text_duration(run.origin_ts - run.start_ts).text,
                 text_duration(ts - run.origin_ts).text,
                 cramped ? "; for more, raise --max-memory" : "");
    flight->written += name != NULL;
    flight->failed += !name;
    flight->earliest_ts = ts + FILE_SPACING_NS;
    free(flight->cause);
    flight->cause = NULL;
}

static void fire(struct flight *flight, const struct event *trigger)
{
    const struct thread *thread = trigger->thread;

    if (!flight->cause) {
        flight->cause =
            thread ? xasprintf("%s in %s (%d)", trigger->text, thread->who.comm, thread->who.tid)
                   : xstrdup(trigger->text);
        flight->trigger_ts = trigger->ts;
        flight->due_ts = max_i64(trigger->ts + flight->options->after_ns, flight->earliest_ts);
    }
    writer_add(flight->writer, trigger);
}

static void test_triggers(struct flight *flight, const struct event *event)
{
    vec_for_each (trigger, &flight->options->triggers) {
        i64 ns = trigger_test(trigger, event);

        if (LIKELY(ns < 0))
            continue;

        char *text = trigger_describe(trigger, ns);

        fire(flight, &(struct event){.type = EVENT_TRIGGER,
                                     .cpu = event->cpu,
                                     .ts = event->ts,
                                     .thread = trigger_thread(trigger, event),
                                     .text = text});
        free(text);
        return;
    }
}

void flight_add(struct flight *flight, const struct event *event)
{
    if (UNLIKELY(flight->cause) && event->ts > flight->due_ts)
        write_file(flight, flight->due_ts, NULL);
    if (event->type == EVENT_END) {
        if (flight->cause)
            write_file(flight, event->ts, event);
    } else if (event->type == EVENT_TRIGGER) {
        fire(flight, event);
    } else {
        test_triggers(flight, event);
        writer_add(flight->writer, event);
    }
}
