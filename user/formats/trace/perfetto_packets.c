#include "formats/trace/perfetto_packets.h"

/* Field numbers and constants of perfetto_trace.proto, by message. */
/* clang-format off */
enum {
    TRACE_PACKET = 1,
    PACKET_FTRACE = 1, PACKET_PROCESS_TREE = 2, PACKET_CLOCKS = 6, PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10, PACKET_TRACK_EVENT = 11, PACKET_SYSTEM = 45, PACKET_TRACK = 60,
    CLOCKS_CLOCK = 1, CLOCKS_PRIMARY = 2,
    CLOCK_ID = 1, CLOCK_TIMESTAMP = 2,
    BUILTIN_REALTIME = 1, BUILTIN_MONOTONIC = 3, BUILTIN_BOOTTIME = 6,
    SYSTEM_UTSNAME = 1,
    UTSNAME_SYSNAME = 1, UTSNAME_RELEASE = 3,
    TREE_PROCESS = 1, TREE_THREAD = 2,
    PROCESS_PID = 1, PROCESS_PPID = 2, PROCESS_CMDLINE = 3,
    THREAD_TID = 1, THREAD_NAME = 2, THREAD_TGID = 3,
    BUNDLE_CPU = 1, BUNDLE_EVENT = 2, BUNDLE_LOST = 3,
    FTRACE_TIMESTAMP = 1, FTRACE_PID = 2, FTRACE_FLAGS = 5,
    TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_PARENT = 5,
    SLICE_ANNOTATION = 4, SLICE_TYPE = 9, SLICE_TRACK = 11, SLICE_NAME = 23,
    TYPE_BEGIN = 1, TYPE_END = 2, TYPE_INSTANT = 3,
    ANNOTATION_INT = 4, ANNOTATION_STRING = 6, ANNOTATION_NAME = 10,
};
/* clang-format on */

#define PROCESS_TRACKS (1ULL << 40)

struct packet {
    size_t whole;
    size_t body;
};

static struct packet begin_packet(proto *trace, i64 time, u32 body)
{
    struct packet packet = {proto_begin(trace, TRACE_PACKET)};

    if (time != UNMEASURED)
        proto_number(trace, PACKET_TIMESTAMP, max_i64(time, 0));
    proto_number(trace, PACKET_SEQUENCE, 1);
    packet.body = proto_begin(trace, body);
    return packet;
}

static void end_packet(proto *trace, struct packet packet)
{
    proto_end(trace, packet.body);
    proto_end(trace, packet.whole);
}

static void put_clock(proto *trace, int id, i64 time)
{
    size_t clock = proto_begin(trace, CLOCKS_CLOCK);

    proto_number(trace, CLOCK_ID, id);
    proto_number(trace, CLOCK_TIMESTAMP, time);
    proto_end(trace, clock);
}

void perfetto_start(proto *trace, const struct run *run)
{
    static const int builtin[] = {[CLOCK_NAME_MONOTONIC] = BUILTIN_MONOTONIC,
                                  [CLOCK_NAME_REALTIME] = BUILTIN_REALTIME,
                                  [CLOCK_NAME_BOOTTIME] = BUILTIN_BOOTTIME,
                                  [CLOCK_NAME_RELATIVE] = BUILTIN_BOOTTIME};
    struct packet packet = begin_packet(trace, UNMEASURED, PACKET_CLOCKS);

    put_clock(trace, BUILTIN_BOOTTIME, run->start_ts + run->boottime_offset_ns);
    put_clock(trace, BUILTIN_MONOTONIC, run->start_ts);
    put_clock(trace, BUILTIN_REALTIME, run->start_ts + run->realtime_offset_ns);
    proto_number(trace, CLOCKS_PRIMARY, builtin[run->clock]);
    end_packet(trace, packet);
    packet = begin_packet(trace, UNMEASURED, PACKET_SYSTEM);

    size_t utsname = proto_begin(trace, SYSTEM_UTSNAME);

    proto_text(trace, UTSNAME_SYSNAME, "Linux");
    proto_text(trace, UTSNAME_RELEASE, run->kernel);
    proto_end(trace, utsname);
    end_packet(trace, packet);
}

void perfetto_thread(proto *trace, i64 time, const struct identity *who)
{
    struct packet packet = begin_packet(trace, time, PACKET_PROCESS_TREE);
    i32 pid = who->pid == NO_ID ? ftrace_tid(who) : who->pid;
    size_t entry = proto_begin(trace, TREE_PROCESS);

    proto_number(trace, PROCESS_PID, pid);
    proto_number(trace, PROCESS_PPID, max_i64(who->ppid, 0));
    proto_text(trace, PROCESS_CMDLINE, who->process);
    proto_end(trace, entry);
    entry = proto_begin(trace, TREE_THREAD);
    proto_number(trace, THREAD_TID, ftrace_tid(who));
    proto_text(trace, THREAD_NAME, who->comm);
    proto_number(trace, THREAD_TGID, pid);
    proto_end(trace, entry);
    end_packet(trace, packet);
}

void perfetto_event(proto *events, i64 time, const struct ftrace_event *event)
{
    const struct tracepoint *tracepoint = &tracepoints[event->id];
    const union value *value = event->values;
    size_t whole = proto_begin(events, BUNDLE_EVENT);

    proto_number(events, FTRACE_TIMESTAMP, time);
    proto_number(events, FTRACE_PID, event->tid);

    size_t body = proto_begin(events, tracepoint->perfetto);

    for (const struct ftrace_field *field = tracepoint->fields; field->name; field++, value++) {
        if (field->type == FTRACE_COMM)
            proto_text(events, field->perfetto, value->text);
        else
            proto_number(events, field->perfetto, value->number);
    }
    proto_end(events, body);
    if (event->id == SCHED_WAKING)
        proto_number(events, FTRACE_FLAGS, event->flags);
    proto_end(events, whole);
}

void perfetto_bundle(proto *trace, int cpu, proto *events, bool after_loss)
{
    struct packet packet = begin_packet(trace, UNMEASURED, PACKET_FTRACE);

    proto_number(trace, BUNDLE_CPU, cpu);
    if (after_loss)
        proto_number(trace, BUNDLE_LOST, true);
    proto_append(trace, events->items, events->count);
    events->count = 0;
    end_packet(trace, packet);
}

void perfetto_track(proto *trace, u64 track, const char *name, i64 pid)
{
    struct packet packet;

    if (pid > 0) {
        packet = begin_packet(trace, UNMEASURED, PACKET_TRACK);
        proto_number(trace, TRACK_UUID, (i64)(PROCESS_TRACKS + pid));

        size_t process = proto_begin(trace, TRACK_PROCESS);

        proto_number(trace, PROCESS_PID, pid);
        proto_end(trace, process);
        end_packet(trace, packet);
    }
    packet = begin_packet(trace, UNMEASURED, PACKET_TRACK);
    proto_number(trace, TRACK_UUID, (i64)track);
    proto_text(trace, TRACK_NAME, name);
    if (pid > 0)
        proto_number(trace, TRACK_PARENT, (i64)(PROCESS_TRACKS + pid));
    end_packet(trace, packet);
}

static void put_annotation(proto *trace, const struct field *field, union value value)
{
    if (field->type == FIELD_TEXT ? !value.text : value.number == UNMEASURED)
        return;

    size_t annotation = proto_begin(trace, SLICE_ANNOTATION);

    proto_text(trace, ANNOTATION_NAME, field->name);
    if (field->type == FIELD_TEXT)
        proto_text(trace, ANNOTATION_STRING, value.text);
    else
        proto_number(trace, ANNOTATION_INT, value.number);
    proto_end(trace, annotation);
}

void perfetto_slice(proto *trace, const struct perfetto_slice *slice)
{
    i64 dur_ns = max_i64(slice->dur_ns, 0);
    struct packet packet = begin_packet(trace, slice->end - dur_ns, PACKET_TRACK_EVENT);

    proto_number(trace, SLICE_TYPE, dur_ns ? TYPE_BEGIN : TYPE_INSTANT);
    proto_number(trace, SLICE_TRACK, (i64)slice->track);
    proto_text(trace, SLICE_NAME, slice->name);
    for (size_t i = 0; i < slice->count; i++)
        put_annotation(trace, &slice->fields[i], slice->values[i]);
    end_packet(trace, packet);
    if (!dur_ns)
        return;
    packet = begin_packet(trace, slice->end, PACKET_TRACK_EVENT);
    proto_number(trace, SLICE_TYPE, TYPE_END);
    proto_number(trace, SLICE_TRACK, (i64)slice->track);
    end_packet(trace, packet);
}
