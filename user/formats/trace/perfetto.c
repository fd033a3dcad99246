/* A timeline as a Perfetto trace, written as it comes. */
#include <stdio.h>

#include "formats/trace/perfetto_packets.h"
#include "formats/trace/records.h"

#define BUNDLE_SIZE 16384

/* Of one name. This bounds the search for a free one: a slice that finds none gets its own. */
#define REUSED_TRACKS 1024

/* Perfetto has no state for "unknown". tidemark gives no thread this one for any other reason. */
#define KERNEL_STATE_PARKED 0x40

static const struct identity lost_thread = {
    .pid = FTRACE_LOST_TID, .tid = FTRACE_LOST_TID, .comm = "[lost events]"};

struct lane {
    proto events;
    bool after_loss;
    bool lost;               /* lost_thread has the CPU */
    bool known;              /* a switch has been written */
    bool idle;               /* the last one went to the idle task, */
    struct identity running; /* or else to this thread */
};

/* Slices on one track must nest, so one that overlaps another gets a track of the same name. */
struct track {
    u64 uuid;
    i64 busy_until;
};

typedef VEC(struct track) track_list;

struct perfetto {
    const struct timeline *timeline;
    struct ftrace ftrace;
    proto trace;
    i64 offset_ns;
    struct lane *lanes;
    int lane_count;
    VEC(u64) named;    /* by a thread's index, its id once it has been named */
    struct map tracks; /* lists, by name and process */
    u64 track_count;
};

static void flush_lane(struct perfetto *perfetto, int cpu)
{
    struct lane *lane = &perfetto->lanes[cpu];

    if (lane->events.count || lane->after_loss)
        perfetto_bundle(&perfetto->trace, cpu, &lane->events, lane->after_loss);
    lane->after_loss = false;
}

static void add_event(struct perfetto *perfetto, i64 time, const struct ftrace_event *event)
{
    proto *events = &perfetto->lanes[event->cpu].events;

    perfetto_event(events, time, event);
    if (events->count >= BUNDLE_SIZE)
        flush_lane(perfetto, event->cpu);
}

static void name_thread(struct perfetto *perfetto, i64 time, const struct thread *thread)
{
    if (!thread)
        return;
    while (perfetto->named.count <= thread->index)
        *vec_add(&perfetto->named) = 0;
    if (perfetto->named.items[thread->index] == thread->who.id)
        return;
    perfetto->named.items[thread->index] = thread->who.id;
    perfetto_thread(&perfetto->trace, time, &thread->who);
}

static void name_threads(struct perfetto *perfetto, i64 time, const struct event *event)
{
    /*
     * The importer takes a fork of a tid that it knows for a second thread, so the fork is first.
     */
    name_thread(perfetto, time + (event->type == EVENT_FORK), event->thread);
    if (event->type == EVENT_SWITCH)
        name_thread(perfetto, time, event->sw.next);
    else if (event->type == EVENT_WAKE)
        name_thread(perfetto, time, event->wake.waker);
    else if (event->type == EVENT_FORK)
        name_thread(perfetto, time, event->parent);
    else if (event->type == EVENT_EXEC || event->type == EVENT_CHANGE)
        perfetto_thread(&perfetto->trace, time, event->next);
}

static u64 free_track(struct perfetto *perfetto, const char *name, i64 pid, i64 begin, i64 end)
{
    u64 key = hash_bytes(name, strlen(name)) + (u64)pid;
    track_list *tracks = map_get(&perfetto->tracks, key);

    if (!tracks) {
        tracks = xcalloc(1, sizeof(*tracks));
        map_put(&perfetto->tracks, key, tracks);
    }
    vec_for_each (track, tracks) {
        if (track->busy_until < begin) {
            track->busy_until = end;
            return track->uuid;
        }
    }
    perfetto_track(&perfetto->trace, ++perfetto->track_count, name, pid);
    if (tracks->count < REUSED_TRACKS)
        *vec_add(tracks) = (struct track){perfetto->track_count, end};
    return perfetto->track_count;
}

static void forget_tracks(void *tracks)
{
    vec_free((track_list *)tracks);
    free(tracks);
}

/* An operation, a loss or a trigger, with the fields of its JSON record. */
static void add_slice(struct perfetto *perfetto, i64 time, const struct event *event)
{
    union value values[RECORD_MAX_FIELDS];
    const struct record_shape *shape = &record_shapes[record_of(event, values)];
    struct perfetto_slice slice = {
        .end = time, .fields = shape->fields, .values = values, .count = shape->count};
    char track[64] = "trigger";
    char name[64];
    i64 pid = 0;

    if (event->type == EVENT_OP) {
        snprintf(track, sizeof(track), "%s%s", op_kind_name(event->op->kind),
                 event->op->concurrent && event->op->kind == OP_GC ? ", concurrent" : "");
        slice.name = event->op->name;
        slice.dur_ns = event->op->dur_ns;
        pid = max_i64(event->op->pid, 0);
    } else if (event->type == EVENT_LOST) {
        snprintf(track, sizeof(track), event->cpu < 0 ? "lost" : "lost on CPU %d", event->cpu);
        snprintf(name, sizeof(name), "lost %s", event->lost.what);
        slice.name = name;
        slice.dur_ns = event->lost.dur_ns;
    } else {
        slice.name = event->text;
    }
    slice.track = free_track(perfetto, track, pid, time - max_i64(slice.dur_ns, 0), time);
    perfetto_slice(&perfetto->trace, &slice);
}

/* The importer would let the last thread seen run on through a gap. A stand-in takes the CPU. */
static void begin_gap(struct perfetto *perfetto, i64 time, int cpu)
{
    struct lane *lane = &perfetto->lanes[cpu];
    struct ftrace_event event;

    if (!lane->known || lane->lost)
        return;
    ftrace_switch(&perfetto->ftrace, cpu, lane->idle ? NULL : &lane->running, KERNEL_STATE_PARKED,
                  &lost_thread, &event);
    add_event(perfetto, time, &event);
    lane->lost = true;
}

static void follow_switch(struct perfetto *perfetto, i64 time, const struct event *event)
{
    struct lane *lane = &perfetto->lanes[event->cpu];

    if (lane->lost) {
        struct ftrace_event back;

        ftrace_switch(&perfetto->ftrace, event->cpu, &lost_thread, KERNEL_STATE_PARKED,
                      event->thread ? &event->thread->who : NULL, &back);
        add_event(perfetto, time, &back);
    }
    lane->lost = false;
    lane->known = true;
    lane->idle = !event->sw.next;
    if (event->sw.next)
        lane->running = event->sw.next->who;
}

static void add_shown(struct perfetto *perfetto, i64 time, const struct event *event,
                      const struct ftrace_event *converted)
{
    if (event->type == EVENT_LOST && event->lost.closes_gap) {
        flush_lane(perfetto, converted->cpu);
        perfetto->lanes[converted->cpu].after_loss = true;
    }
    if (!tracepoints[converted->id].perfetto) {
        add_slice(perfetto, time, event);
        return;
    }
    name_threads(perfetto, time, event);
    if (event->type == EVENT_SWITCH && event->cpu >= 0)
        follow_switch(perfetto, time, event);
    add_event(perfetto, time, converted);
}

static int perfetto_write(void *writer, const struct event *event)
{
    struct perfetto *perfetto = writer;
    const struct run *run = perfetto->timeline->run;
    i64 time = event->ts + perfetto->offset_ns;
    struct ftrace_event converted;

    if (ftrace_convert(&perfetto->ftrace, event, &converted)) {
        add_shown(perfetto, time, event, &converted);
    } else if (event->type == EVENT_START) {
        perfetto_start(&perfetto->trace, run);
    } else if (event->type == EVENT_PRESENT && thread_is_selected(event->thread)) {
        name_thread(perfetto, time, event->thread);
    } else if (event->type == EVENT_GAP || event->type == EVENT_TICK || event->type == EVENT_END) {
        for (int cpu = 0; cpu < run->cpu_limit; cpu++) {
            if (event->type != EVENT_GAP)
                flush_lane(perfetto, cpu);
            else if (event->cpu == cpu || event->cpu < 0)
                begin_gap(perfetto, time, cpu);
        }
    }
    proto_flush(&perfetto->trace, perfetto->timeline->out);
    return 0;
}

static int perfetto_open(const struct timeline *timeline, void **writer)
{
    struct perfetto *perfetto = xcalloc(1, sizeof(*perfetto));

    perfetto->timeline = timeline;
    perfetto->offset_ns = timeline->run->boottime_offset_ns;
    perfetto->lane_count = timeline->run->cpu_limit;
    perfetto->lanes = xcalloc(timeline->run->cpu_limit, sizeof(struct lane));
    ftrace_init(&perfetto->ftrace, timeline);
    *writer = perfetto;
    return 0;
}

static void perfetto_close(void *writer)
{
    struct perfetto *perfetto = writer;

    for (int cpu = 0; cpu < perfetto->lane_count; cpu++)
        vec_free(&perfetto->lanes[cpu].events);
    free(perfetto->lanes);
    ftrace_free(&perfetto->ftrace);
    vec_free(&perfetto->trace);
    vec_free(&perfetto->named);
    map_free(&perfetto->tracks, forget_tracks);
    free(perfetto);
}

const struct timeline_format timeline_perfetto = {
    .binary = true,
    .open = perfetto_open,
    .write = perfetto_write,
    .close = perfetto_close,
};
