#include "store/writer.h"

#include <stdint.h>

#include "store/encoder.h"
#include "store/layout.h"

/* With the 200 ms that events may take to arrive, a crash then costs less than a second. */
#define CHUNK_DURATION_NS (500 * MILLISECOND)

/*
 * At this many events a chunk's columns fit the second-level cache. It takes more while its table
 * of threads, which every chunk repeats, has more bytes than it has events.
 */
#define USUAL_CHUNK_EVENTS 65536
#define FULL_CHUNK_SIZE (CHUNK_SIZE_LIMIT / 2)
#define KEYFRAME_CHUNK_SIZE (2 << 20)

/*
 * A keyframe is due when the events since the last outweigh it, so that keyframes are a
 * bounded share of the file however many threads there are, and so is the way from one to a time.
 */
#define KEYFRAME_EVENTS (4 * USUAL_CHUNK_EVENTS)
#define KEYFRAME_BYTES FULL_CHUNK_SIZE
#define KEYFRAME_INTERVAL_NS (2 * SECOND)

struct writer {
    const struct source *source;
    chunk_sink *sink;
    void *context;
    u32 salt;
    struct packer *packer;
    struct encoder *encoder;
    struct trails trails;
    struct map stacks;          /* of which it is a user, by address */
    struct chunk_header header; /* of the chunk in hand */
    i64 serial;
    i64 ts;
    struct {
        i64 distance; /* in bytes, from it to the next chunk */
        i64 serial;
        i64 ts;
        i64 size;      /* before compression */
        i64 following; /* the size of the chunks since, likewise */
        bool asked;
    } keyframe;
};

struct writer *writer_new(const struct source *source, chunk_sink *sink, void *context)
{
    struct writer *writer = xcalloc(1, sizeof(*writer));

    writer->source = source;
    writer->sink = sink;
    writer->context = context;
    writer->salt = arc4random();
    writer->packer = packer_new(writer->salt);
    writer->encoder = encoder_new(source->run, &writer->trails);
    writer->ts = writer->keyframe.ts = source->run->start_ts;
    return writer;
}

static void keep_stack(struct writer *writer, const struct stack *stack)
{
    if (!stack || map_get(&writer->stacks, (uintptr_t)stack))
        return;
    stack_hold(stack);
    map_put(&writer->stacks, (uintptr_t)stack, (void *)stack);
}

static void release_stack(void *stack)
{
    stack_release(stack);
}

void writer_free(struct writer *writer)
{
    if (!writer)
        return;
    map_free(&writer->stacks, release_stack);
    packer_free(writer->packer);
    encoder_free(writer->encoder);
    trails_free(&writer->trails);
    free(writer);
}

i64 writer_events(const struct writer *writer)
{
    return writer->serial + writer->header.events;
}

static struct chunk_header new_header(const struct writer *writer, enum chunk_kind kind, i64 ts)
{
    return (struct chunk_header){
        .kind = kind,
        .open_gaps = min_i64(writer->trails.gaps.count, CPU_LIMIT),
        .first_ts = ts,
        .last_ts = ts,
        .serial = writer->serial,
        .keyframe = -writer->keyframe.distance,
        .realtime_offset_ns = writer->source->run->realtime_offset_ns,
        .boottime_offset_ns = writer->source->run->boottime_offset_ns,
    };
}

static void begin_chunk(struct writer *writer, enum chunk_kind kind, i64 ts)
{
    writer->header = new_header(writer, kind, ts);
    encoder_begin(writer->encoder, ts);
}

static void finish_chunk(struct writer *writer)
{
    struct chunk chunk =
        chunk_pack(writer->packer, &writer->header, encoder_columns(writer->encoder));

    writer->serial += writer->header.events;
    writer->header.events = 0;
    writer->keyframe.distance += chunk.size;
    writer->sink(writer->context, &chunk);
}

void writer_flush(struct writer *writer)
{
    if (!writer->header.events)
        return;
    writer->header.last_ts = writer->ts;
    writer->keyframe.following += encoder_size(writer->encoder);
    finish_chunk(writer);
}

void writer_ask_keyframe(struct writer *writer)
{
    writer->keyframe.asked = true;
}

static bool keyframe_is_due(const struct writer *writer, i64 ts)
{
    i64 events = writer->serial - writer->keyframe.serial;

    if (writer->keyframe.asked ||
        writer->keyframe.following >= max_i64(2 * writer->keyframe.size, KEYFRAME_BYTES))
        return true;
    if (events >= KEYFRAME_EVENTS)
        return events >= writer->keyframe.size / 4;
    return events >= writer->keyframe.size && ts - writer->keyframe.ts >= KEYFRAME_INTERVAL_NS;
}

/* No chunk refers to another, so only the stacks that threads are held at are needed beyond it. */
static void put_keyframe(struct writer *writer)
{
    struct map earlier_stacks = writer->stacks;

    writer->stacks = (struct map){0};
    writer->keyframe.asked = false;
    writer->keyframe.distance = writer->keyframe.size = writer->keyframe.following = 0;
    writer->keyframe.serial = writer->serial;
    writer->keyframe.ts = writer->ts;
    begin_chunk(writer, CHUNK_KEYFRAME, writer->ts);
    writer->header.flags = KEYFRAME_FIRST;
    trails_for_each (thread, &writer->trails, writer->source->threads) {
        if (encoder_size(writer->encoder) >= KEYFRAME_CHUNK_SIZE) {
            writer->keyframe.size += encoder_size(writer->encoder);
            finish_chunk(writer);
            begin_chunk(writer, CHUNK_KEYFRAME, writer->ts);
        }
        encoder_add_thread(writer->encoder, thread);
        keep_stack(writer, trail_of(&writer->trails, thread)->held.stack);
    }
    writer->keyframe.size += encoder_size(writer->encoder);
    writer->header.flags |= KEYFRAME_LAST;
    finish_chunk(writer);
    map_free(&earlier_stacks, release_stack);
}

INLINE bool chunk_is_full(const struct writer *writer, const struct event *event)
{
    const struct chunk_header *header = &writer->header;

    if (writer->ts - header->first_ts >= CHUNK_DURATION_NS)
        return true;
    /* A switch or wake-up adds little, unless its threads' cgroups have very long paths. */
    if (header->events % 16 && (event->type == EVENT_SWITCH || event->type == EVENT_WAKE))
        return false;
    return encoder_size(writer->encoder) >= FULL_CHUNK_SIZE ||
           (header->events >= USUAL_CHUNK_EVENTS &&
            header->events >= encoder_columns(writer->encoder)[COLUMN_THREADS].count);
}

void writer_add(struct writer *writer, const struct event *event)
{
    struct chunk_header *header = &writer->header;
    i64 ts = max_i64(event->ts, writer->ts);

    if (UNLIKELY(!header->events)) {
        if (keyframe_is_due(writer, ts))
            put_keyframe(writer);
        begin_chunk(writer, CHUNK_EVENTS, writer->ts);
    }
    if (UNLIKELY(event->type == EVENT_STACK))
        keep_stack(writer, event->sample->stack);
    encoder_add(writer->encoder, event, ts);
    trails_follow(&writer->trails, event);
    writer->ts = ts;
    header->events++;
    if (UNLIKELY(chunk_is_full(writer, event)))
        writer_flush(writer);
}

static void put_record(struct writer *writer, struct out *out, const struct chunk_header *header,
                       const struct layout *layout, const void *object)
{
    byte_list columns[COLUMN_COUNT] = {0};

    record_put(&columns[COLUMN_RECORDS], layout, object);

    struct chunk chunk = chunk_pack(writer->packer, header, columns);

    out_bytes(out, chunk.bytes, chunk.size);
    columns_free(columns);
}

void writer_put_opening(struct writer *writer, struct out *out, const struct run *run,
                        i64 first_serial, i64 duration_ns)
{
    struct run_record record = {*run, TIDEMARK_VERSION,
                                duration_ns ? min_i64(run->start_ts + duration_ns, TIME_LIMIT) : 0};
    struct chunk_header header = {
        .kind = CHUNK_RUN,
        .first_ts = run->start_ts,
        .last_ts = run->start_ts,
        .serial = first_serial,
        .realtime_offset_ns = run->realtime_offset_ns,
        .boottime_offset_ns = run->boottime_offset_ns,
    };
    u8 bytes[FILE_HEADER_SIZE];

    file_header_write(bytes, writer->salt);
    out_bytes(out, bytes, sizeof(bytes));
    put_record(writer, out, &header, &run_layout, &record);
}

void writer_put_ending(struct writer *writer, struct out *out, i64 ts, const struct event *end)
{
    static const struct event none = {.type = EVENT_END};
    struct chunk_header header = new_header(writer, CHUNK_END, max_i64(ts, writer->ts));

    header.flags = end && end->end.reason != END_ERROR ? END_AFTER_PRESENT : 0;
    put_record(writer, out, &header, &end_layout, end ? end : &none);
}
