#include "live/timeline.h"

#include <limits.h>

#include "live/merge.h"
#include "live/narrator.h"

/* Records that the loader adds to the merge, beside the kernel's messages. */
enum {
    RECORD_EVENT = 0x100,
    RECORD_SNAPSHOT_END,
};

struct event_record {
    struct timed timed;
    u64 thread_id;
    void *owned;
    struct event event;
};

struct timeline {
    struct feed *feed;
    struct merge *merge;
    struct narrator *narrator;
    u64 *lost; /* by CPU: the events already reported so */
    u64 lost_threads;
    i64 start_ts;
    i64 snapshot_ts;
    i64 ts;      /* of the last event given */
    void *owned; /* by it */
    bool stale;
};

static struct event_record record_of(const struct event *event, u64 thread_id, void *owned)
{
    return (struct event_record){
        {RECORD_EVENT, sizeof(struct event_record), 0, event->ts}, thread_id, owned, *event};
}

void timeline_inject(struct timeline *timeline, const struct event *event, u64 thread_id,
                     void *owned)
{
    struct event_record record = record_of(event, thread_id, owned);

    merge_insert(timeline->merge, &record);
}

static void foresee_exit(struct timeline *timeline, const struct message *message)
{
    const struct thread_message *thread = (const void *)message;

    if (message->type == MESSAGE_THREAD && thread->news == THREAD_EXIT)
        narrator_foresee(timeline->narrator, thread);
}

static void take_single(void *context, const struct message *message)
{
    struct timeline *timeline = context;

    foresee_exit(timeline, message);
    merge_insert(timeline->merge, message);
}

static void add_gap(struct timeline *timeline, const struct batch_header *header)
{
    i32 cpu = (i32)header->cpu;
    i64 to = max_i64(header->lost_to, header->lost_from);
    struct event gap = {.type = EVENT_GAP, .cpu = cpu, .ts = header->lost_from};
    struct event lost = {
        .type = EVENT_LOST,
        .cpu = cpu,
        .ts = to,
        .lost = {"events", (i64)(header->lost - timeline->lost[cpu]), to - gap.ts, true},
    };
    struct event_record records[] = {record_of(&gap, 0, NULL), record_of(&lost, 0, NULL)};

    merge_append(timeline->merge, cpu, records, sizeof(records));
    timeline->lost[cpu] = header->lost;
    timeline->stale = true;
}

static void take_batch(void *context, const struct batch_header *header, const u8 *bytes,
                       size_t size)
{
    struct timeline *timeline = context;

    for (size_t at = 0; at < size; at += ((const struct message *)(bytes + at))->size)
        foresee_exit(timeline, (const void *)(bytes + at));
    merge_append(timeline->merge, (int)header->cpu, bytes, size);
    if (header->lost > timeline->lost[header->cpu])
        add_gap(timeline, header);
}

struct timeline *timeline_new(struct feed *feed)
{
    struct timeline *timeline = xcalloc(1, sizeof(*timeline));

    timeline->feed = feed;
    timeline->merge = merge_new(feed->kernel->cpu_limit);
    timeline->narrator = narrator_new(&feed->cgroups, feed->kernel->settings);
    timeline->lost = xcalloc(feed->kernel->cpu_limit, sizeof(u64));
    feed->take_single = take_single;
    feed->take_batch = take_batch;
    feed->context = timeline;
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    int lane;

    if (!timeline)
        return;
    for (const struct timed *record; (record = merge_next(timeline->merge, LLONG_MAX, &lane));) {
        if (record->type == RECORD_EVENT)
            free(((const struct event_record *)record)->owned);
    }
    merge_free(timeline->merge);
    narrator_free(timeline->narrator);
    free(timeline->owned);
    free(timeline->lost);
    free(timeline);
}

void timeline_shed(struct timeline *timeline)
{
    merge_shed(timeline->merge);
}

static void take_present(void *context, const void *record)
{
    const struct thread_message *message = record;
    struct timeline *timeline = context;

    /* A later life introduces itself. */
    if (message->began_ts >= timeline->snapshot_ts)
        return;
    if (timeline->stale)
        narrator_foresee(timeline->narrator, message);
    merge_insert(timeline->merge, message);
}

int timeline_snapshot(struct timeline *timeline, i64 *ts)
{
    struct kernel *kernel = timeline->feed->kernel;

    timeline->stale = timeline_is_stale(timeline);
    timeline->lost_threads = kernel->shared->lost_threads;
    *ts = timeline->snapshot_ts = kernel_cut(kernel);
    if (!timeline->start_ts)
        timeline->ts = timeline->start_ts = *ts;

    int err = kernel_snapshot(kernel, take_present, timeline);

    if (timeline->stale && !err)
        merge_insert(timeline->merge,
                     &(struct timed){RECORD_SNAPSHOT_END, sizeof(struct timed), 0, *ts});
    timeline->stale = false;
    feed_flush(timeline->feed);
    return err;
}

bool timeline_is_stale(const struct timeline *timeline)
{
    return timeline->stale ||
           timeline->feed->kernel->shared->lost_threads != timeline->lost_threads;
}

static void pass_event(struct timeline *timeline, const struct event_record *record)
{
    struct event event = record->event;

    event.ts = timeline->ts;
    event.thread = threads_find(timeline_threads(timeline), record->thread_id);
    timeline->owned = record->owned;
    narrator_pass(timeline->narrator, &event);
}

const struct event *timeline_next(struct timeline *timeline, i64 limit)
{
    const struct event *event;

    while (!(event = narrator_next(timeline->narrator))) {
        int cpu;

        if (timeline->owned) {
            free(timeline->owned);
            timeline->owned = NULL;
        }

        const struct timed *record = merge_next(timeline->merge, limit, &cpu);

        /* The reader is told that all is given up to here, so what comes late is dated after. */
        timeline->ts = max_i64(timeline->ts, record ? record->ts : limit);
        if (!record) {
            cgroups_age(&timeline->feed->cgroups, timeline->ts);
            return NULL;
        }
        if (record->type == RECORD_EVENT)
            pass_event(timeline, (const void *)record);
        else if (record->type == RECORD_SNAPSHOT_END)
            narrator_end_snapshot(timeline->narrator, timeline->ts);
        else if (record->ts >= timeline->start_ts)
            narrator_tell(timeline->narrator, (const void *)record, timeline->ts, cpu);
        else if (record->type == MESSAGE_THREAD)
            narrator_overlook(timeline->narrator, (const void *)record);
    }
    return event;
}

const struct threads *timeline_threads(const struct timeline *timeline)
{
    return narrator_threads(timeline->narrator);
}
