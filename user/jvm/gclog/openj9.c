#include "jvm/gclog/openj9.h"

#include "jvm/gclog/xml_stream.h"

/* Concurrent phases of different cycles overlap: a scavenge, say, within a global mark. */
#define OPEN_PHASES 4

struct openj9 {
    struct xml_stream *xml;
    struct zone zone;
    entry_list *entries;
    i64 damaged;

    struct log_entry pause; /* since exclusive-start */
    i64 *heap;              /* where the next mem-info goes */

    struct log_entry phase; /* since concurrent-end opened */
    bool in_phase;
    struct {
        i64 cycle;
        i64 wall_ns;
    } begun[OPEN_PHASES];
    size_t begun_count;
};

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2) {
        if (!strcmp(attributes[0], name))
            return attributes[1];
    }
    return "";
}

static i64 number(const char **attributes, const char *name, i64 unit)
{
    struct scan text = scan_of(attribute(attributes, name));
    i64 value;

    return scan_decimal(&text, unit, &value) && !scan_size(text) ? value : UNMEASURED;
}

static void set_text(char text[OP_TEXT_SIZE], const char **attributes, const char *name)
{
    const char *value = attribute(attributes, name);

    if (*value)
        entry_text(text, scan_of(value));
}

static i64 timestamp(struct openj9 *log, const char **attributes)
{
    struct scan text = scan_of(attribute(attributes, "timestamp"));
    i64 offset_ns;
    i64 ns;

    if (!scan_date(&text, &ns))
        return UNMEASURED;
    return scan_offset(&text, &offset_ns) ? ns - offset_ns : zone_to_utc(&log->zone, ns);
}

static void emit(struct openj9 *log, const struct log_entry *entry)
{
    if (entry->op.dur_ns == UNMEASURED || entry->end.wall_ns == UNMEASURED)
        log->damaged++;
    else
        *vec_add(log->entries) = *entry;
}

static void reset_pause(struct openj9 *log)
{
    entry_init(&log->pause, OP_SAFEPOINT);
    entry_text(log->pause.name, scan_of("exclusive"));
}

/* Ends a concurrent phase that no gc-op gave a duration, as before 2021. */
static void close_phase(struct openj9 *log)
{
    if (log->in_phase && log->phase.op.dur_ns != UNMEASURED)
        emit(log, &log->phase);
    log->in_phase = false;
}

static void exclusive_start(struct openj9 *log, const char **attributes)
{
    close_phase(log);
    reset_pause(log);
}

static void response_info(struct openj9 *log, const char **attributes)
{
    log->pause.op.reach_ns = number(attributes, "timems", MILLISECOND);
}

static void exclusive_end(struct openj9 *log, const char **attributes)
{
    log->pause.op.dur_ns = number(attributes, "durationms", MILLISECOND);
    log->pause.end.wall_ns = timestamp(log, attributes);
    emit(log, &log->pause);
    reset_pause(log);
}

static void allocation_failure(struct openj9 *log, const char **attributes)
{
    entry_text(log->pause.cause, scan_of("allocation failure"));
}

static void allocation_taxation(struct openj9 *log, const char **attributes)
{
    entry_text(log->pause.cause, scan_of("allocation taxation"));
}

static void system_request(struct openj9 *log, const char **attributes)
{
    set_text(log->pause.cause, attributes, "reason");
}

static void cycle_start(struct openj9 *log, const char **attributes)
{
    set_text(log->pause.name, attributes, "type");
    log->pause.op.context = number(attributes, "id", 1);
}

static void gc_start(struct openj9 *log, const char **attributes)
{
    set_text(log->pause.name, attributes, "type");
    log->pause.op.context = number(attributes, "contextid", 1);
    log->heap = log->pause.op.heap_before == UNMEASURED ? &log->pause.op.heap_before : NULL;
}

/* A scavenge that fails goes on to a global collection in the same pause. */
static void gc_end(struct openj9 *log, const char **attributes)
{
    struct op *op = &log->pause.op;
    i64 user_ns = number(attributes, "usertimems", MILLISECOND);
    i64 system_ns = number(attributes, "systemtimems", MILLISECOND);

    op->workers = max_i64(op->workers, number(attributes, "activeThreads", 1));
    if (user_ns != UNMEASURED && system_ns != UNMEASURED)
        op->run_ns = clamp_i64(op->run_ns, 0, SCAN_MAX_AMOUNT) + user_ns + system_ns;
    log->heap = &op->heap_after;
}

static void mem_info(struct openj9 *log, const char **attributes)
{
    i64 total = number(attributes, "total", 1);
    i64 unused = number(attributes, "free", 1);

    if (log->heap && unused >= 0 && total >= unused)
        *log->heap = total - unused;
    log->heap = NULL;
}

static void gc_op(struct openj9 *log, const char **attributes)
{
    struct log_entry entry = log->phase;

    if (!log->in_phase)
        entry_init(&entry, OP_GC);
    set_text(entry.name, attributes, "type");
    entry.op.dur_ns = number(attributes, "timems", MILLISECOND);
    entry.op.context = number(attributes, "contextid", 1);
    entry.end.wall_ns = timestamp(log, attributes);
    log->phase.op.dur_ns = UNMEASURED;
    emit(log, &entry);
}

static void concurrent_start(struct openj9 *log, const char **attributes)
{
    size_t slot = log->begun_count++ % OPEN_PHASES;

    log->begun[slot].cycle = number(attributes, "contextid", 1);
    log->begun[slot].wall_ns = timestamp(log, attributes);
}

static void concurrent_end(struct openj9 *log, const char **attributes)
{
    struct log_entry *phase = &log->phase;

    close_phase(log);
    entry_init(phase, OP_GC);
    set_text(phase->name, attributes, "type");
    set_text(phase->reason, attributes, "terminationReason");
    phase->op.concurrent = true;
    phase->op.context = number(attributes, "contextid", 1);
    phase->op.dur_ns = UNMEASURED;
    phase->end.wall_ns = timestamp(log, attributes);
    log->in_phase = true;
    for (size_t age = 1; age <= OPEN_PHASES && age <= log->begun_count; age++) {
        __typeof__(&log->begun[0]) begun = &log->begun[(log->begun_count - age) % OPEN_PHASES];

        if (begun->cycle != phase->op.context)
            continue;
        if (begun->wall_ns != UNMEASURED && phase->end.wall_ns >= begun->wall_ns)
            phase->op.dur_ns = min_i64(phase->end.wall_ns - begun->wall_ns, SCAN_MAX_AMOUNT);
        begun->wall_ns = UNMEASURED;
        break;
    }
}

static void concurrent_mark_end(struct openj9 *log, const char **attributes)
{
    set_text(log->phase.reason, attributes, "reasonForTermination");
    close_phase(log);
}

static const struct {
    const char *name;
    void (*read)(struct openj9 *log, const char **attributes);
} elements[] = {
    {"exclusive-start", exclusive_start},
    {"response-info", response_info},
    {"exclusive-end", exclusive_end},
    {"af-start", allocation_failure},
    {"allocation-taxation", allocation_taxation},
    {"sys-start", system_request},
    {"cycle-start", cycle_start},
    {"gc-start", gc_start},
    {"gc-end", gc_end},
    {"mem-info", mem_info},
    {"gc-op", gc_op},
    {"concurrent-start", concurrent_start},
    {"concurrent-end", concurrent_end},
    {"concurrent-mark-end", concurrent_mark_end},
};

static void on_open(void *context, const char *name, const char **attributes)
{
    for (size_t i = 0; i < COUNT_OF(elements); i++) {
        if (*name == *elements[i].name && !strcmp(name, elements[i].name))
            elements[i].read(context, attributes);
    }
}

static void on_close(void *context, const char *name)
{
    if (!strcmp(name, "concurrent-end"))
        close_phase(context);
}

static void on_skipped(void *context, struct scan text)
{
    struct openj9 *log = context;

    if (scan_has(text, "</concurrent-end"))
        close_phase(log);
    log->damaged += scan_has(text, "<gc-op") || scan_has(text, "<exclusive-end");
}

struct openj9 *openj9_new(const struct zone *zone, entry_list *entries)
{
    static const struct xml_handlers handlers = {on_open, on_close, on_skipped};
    struct openj9 *log = xcalloc(1, sizeof(*log));

    log->xml = xml_stream_new(&handlers, log);
    log->zone = *zone;
    log->entries = entries;
    reset_pause(log);
    return log;
}

void openj9_free(struct openj9 *log)
{
    if (log)
        xml_stream_free(log->xml);
    free(log);
}

bool openj9_recognises(struct scan line)
{
    return scan_has(line, "<verbosegc") || scan_has(line, "<exclusive-start id=") ||
           scan_has(line, "<exclusive-end id=") || scan_has(line, "<gc-op id=") ||
           scan_has(line, "<concurrent-end id=");
}

void openj9_line(struct openj9 *log, struct scan line)
{
    xml_stream_feed(log->xml, line);
}

i64 openj9_damaged(const struct openj9 *log)
{
    return log->damaged;
}
