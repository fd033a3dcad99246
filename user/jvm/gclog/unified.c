#include "jvm/gclog/unified.h"

#include "jvm/gclog/decorators.h"

void unified_init(struct unified *log)
{
    *log = (struct unified){
        .last = NO_STAMP,
        .first_id = UNMEASURED,
        .paused_cycle = UNMEASURED,
        .aborted_cycle = UNMEASURED,
        .begun = {{UNMEASURED}, {UNMEASURED}},
    };
}

static bool is_greeting(struct scan text)
{
    static const char *const collectors[] = {
        "G1", "Parallel", "Serial", "Epsilon", "Shenandoah", "The Z ", "Concurrent Mark Sweep"};

    if (!scan_word(&text, "Using "))
        return false;
    for (size_t i = 0; i < COUNT_OF(collectors); i++) {
        if (scan_starts(text, collectors[i]))
            return true;
    }
    return false;
}

bool unified_is_greeting(struct scan line)
{
    return is_greeting(decorators_skip(line));
}

static bool scan_cycle(struct scan *text, i64 *cycle)
{
    return scan_word(text, "GC(") && scan_integer(text, cycle) && scan_word(text, ") ");
}

bool unified_recognises(struct scan line)
{
    struct scan text = decorators_skip(line);
    struct decorators front = decorators_parse(line);
    i64 cycle;

    return front.hotspot || scan_starts(text, "Safepoint \"") ||
           (front.stamp.uptime_ns != UNMEASURED && scan_has(line, "s][info")) ||
           (text.at > line.at &&
            (is_greeting(text) || scan_starts(text, "Total time for which"))) ||
           scan_cycle(&text, &cycle);
}

/* Parses the decorators only now, since most lines are of no interest. NULL for a detail. */
static struct log_entry *add(struct unified *log, struct scan line, entry_list *entries,
                             enum op_kind kind)
{
    struct decorators front = decorators_parse(line);

    if (front.detail)
        return NULL;
    if (front.stamp.wall_ns != UNMEASURED || front.stamp.uptime_ns != UNMEASURED)
        log->last = front.stamp;

    struct log_entry *entry = vec_add(entries);

    entry_init(entry, kind);
    entry->end = log->last;
    /* An id alone is a pid if the main thread, which never collects, had the same. */
    if (front.ids[1] != UNMEASURED || front.ids[0] == log->first_id)
        entry->op.pid = front.ids[0];
    entry->op.tid = front.ids[1];
    return entry;
}

static void add_safepoint(struct unified *log, struct scan line, entry_list *entries, i64 dur_ns,
                          i64 reach_ns)
{
    struct log_entry *entry = add(log, line, entries, OP_SAFEPOINT);

    if (entry) {
        entry_text(entry->name, scan_of(*log->safepoint ? log->safepoint : "Safepoint"));
        entry->op.dur_ns = dur_ns;
        entry->op.reach_ns = reach_ns;
        entry->op.context = log->paused_cycle;
    }
    log->paused_cycle = UNMEASURED;
    *log->safepoint = '\0';
}

INLINE bool labelled_ns(struct scan *text, const char *label, i64 *ns)
{
    return scan_word(text, label) && scan_decimal(text, 1, ns) && scan_word(text, " ns");
}

/* From JDK 13: `NAME", Label: N ns, ...`, where the labels differ between versions. */
static void safepoint(struct unified *log, struct scan line, struct scan text, entry_list *entries)
{
    const char *name = text.at;
    i64 reach_ns = UNMEASURED;

    if (!scan_past(&text, "\""))
        return;
    entry_text(log->safepoint, (struct scan){name, text.at - 1});
    for (const char *comma; (comma = memchr(text.at, ',', scan_size(text)));) {
        i64 ns;

        text.at = comma + 1;
        if (labelled_ns(&text, " Reaching safepoint: ", &ns))
            reach_ns = ns;
        else if (labelled_ns(&text, " Total: ", &ns))
            add_safepoint(log, line, entries, ns, reach_ns);
    }
    *log->safepoint = '\0';
}

static void old_safepoint(struct unified *log, struct scan line, struct scan text,
                          entry_list *entries)
{
    i64 dur_ns;
    i64 reach_ns;

    if (scan_decimal(&text, SECOND, &dur_ns) &&
        scan_word(&text, " seconds, Stopping threads took: ") &&
        scan_decimal(&text, SECOND, &reach_ns) && scan_word(&text, " s"))
        add_safepoint(log, line, entries, dur_ns, reach_ns);
}

static struct scan last_token(struct scan text)
{
    const char *blank = memrchr(text.at, ' ', scan_size(text));

    return (struct scan){blank ? blank + 1 : text.end, text.end};
}

/* Takes " 7.033ms" or " 0.012s" off the end. */
static i64 take_duration(struct scan *text)
{
    struct scan token = last_token(*text);
    const char *start = token.at;
    i64 unit = scan_last_word(&token, "ms") ? MILLISECOND : SECOND;
    i64 ns;

    if ((unit == SECOND && !scan_last_word(&token, "s")) || !scan_decimal(&token, unit, &ns) ||
        scan_size(token))
        return UNMEASURED;
    text->end = start - 1;
    return ns;
}

static bool scan_bytes(struct scan *text, i64 *bytes)
{
    static const char units[] = {'B', 'K', 'M', 'G'};
    const char *unit;

    if (!scan_integer(text, bytes) || !scan_size(*text) ||
        !(unit = memchr(units, *text->at++, sizeof(units))))
        return false;
    if (scan_word(text, "(") && !scan_past(text, ")"))
        return false;
    return !__builtin_mul_overflow(*bytes, 1LL << 10 * (unit - units), bytes);
}

/* Takes " 14M->12M(128M)" or " 8M(12%)->28M(44%)" off the end. */
static void take_heap(struct scan *text, i64 heap[2])
{
    struct scan token = last_token(*text);
    const char *start = token.at;
    i64 before;
    i64 after;

    if (!scan_bytes(&token, &before) || !scan_word(&token, "->") || !scan_bytes(&token, &after))
        return;
    heap[0] = before;
    heap[1] = after;
    text->end = start - 1;
}

/* Takes a last group in parentheses off the end, and gives what was in it. */
static bool take_group(struct scan *text, struct scan *group)
{
    const char *open = text->end - 1;

    if (*open != ')')
        return false;
    /* The one cause with parentheses of its own, "System.gc()", has no blank before them. */
    do
        open = memrchr(text->at, '(', open - text->at);
    while (open && open > text->at && open[-1] != ' ');
    if (!open || open == text->at)
        return false;
    *group = (struct scan){open + 1, text->end - 1};
    text->end = open - 1;
    return true;
}

/* Other phases have a part of their name in parentheses: "Pause Init Mark (unload classes)". */
static bool names_cause(struct scan text)
{
    if (scan_word(&text, "Pause "))
        return scan_starts(text, "Young") || scan_starts(text, "Full") ||
               scan_starts(text, "Mixed") || scan_starts(text, "Initial Mark");
    return scan_has(text, " Collection (") || scan_has(text, " Stall (");
}

static void set_name(struct log_entry *entry, struct scan text)
{
    struct scan rest = text;
    struct scan group;
    bool grouped = take_group(&rest, &group);

    if (grouped && scan_starts(group, "Evacuation Failure")) {
        entry_text(entry->reason, group);
        text = rest;
        grouped = take_group(&rest, &group);
    }
    if (grouped && names_cause(text)) {
        entry_text(entry->cause, group);
        text = rest;
    } else if (grouped && *group.at >= '0' && *group.at <= '9') {
        text = rest; /* "Concurrent Mark (0.298s, 0.312s)" */
    }
    entry_text(entry->name, text);
}

static i64 elapsed(struct stamp from, struct stamp to)
{
    if (from.uptime_ns != UNMEASURED && to.uptime_ns >= from.uptime_ns)
        return to.uptime_ns - from.uptime_ns;
    if (from.wall_ns != UNMEASURED && to.wall_ns >= from.wall_ns)
        return min_i64(to.wall_ns - from.wall_ns, SCAN_MAX_AMOUNT);
    return UNMEASURED;
}

/* A ZGC cycle that was aborted, or is of JDK 20 or before, has a first line and no duration. */
static i64 cycle_duration(struct unified *log, struct scan line, struct scan text, i64 cycle,
                          bool ended)
{
    struct stamp stamp = decorators_parse(line).stamp;
    __typeof__(&log->begun[0]) begun = &log->begun[scan_starts(text, "Minor")];

    if (ended)
        return begun->cycle == cycle ? elapsed(begun->stamp, stamp) : UNMEASURED;
    begun->cycle = cycle;
    begun->stamp = stamp;
    return UNMEASURED;
}

static void set_reason(struct unified *log, struct log_entry *entry)
{
    if (!entry->op.concurrent) {
        log->paused_cycle = entry->op.context;
    } else if (*log->cancelled_by) {
        entry_text(entry->reason, scan_of(log->cancelled_by));
    } else if (entry->op.context == log->aborted_cycle && strstr(entry->name, "Cycle")) {
        entry_text(entry->reason, scan_of("Aborted"));
        log->aborted_cycle = UNMEASURED;
    }
    *log->cancelled_by = '\0';
}

/* `text` follows "GC(7) ". The steps within a phase are indented, or have other names. */
static void phase(struct unified *log, struct scan line, struct scan text, i64 cycle,
                  entry_list *entries)
{
    struct scan title = text;
    i64 heap[2] = {UNMEASURED, UNMEASURED};

    if (scan_size(title) > 3 && title.at[1] == ':')
        title.at += 3; /* ZGC's generation: "Y: " */

    bool pause = scan_starts(title, "Pause ");
    bool whole = scan_starts(title, "Garbage Collection (") ||
                 scan_starts(title, "Major Collection (") ||
                 scan_starts(title, "Minor Collection (");

    if (!pause && !whole && !scan_starts(title, "Concurrent ") &&
        !scan_starts(title, "Young Generation") && !scan_starts(title, "Old Generation"))
        return;
    if (scan_starts(title, "Concurrent Mark Abort"))
        log->aborted_cycle = cycle;

    bool complete = text.end[-1] == ')';
    bool aborted = scan_last_word(&text, " Aborted");
    i64 dur_ns = take_duration(&text);

    take_heap(&text, heap);
    if (whole && dur_ns == UNMEASURED)
        dur_ns = cycle_duration(log, line, title, cycle,
                                aborted || (complete && heap[1] >= 0 && *title.at == 'G'));
    if (dur_ns == UNMEASURED || text.end[-1] == ':' || text.end[-1] == ' ')
        return;

    struct log_entry *entry = add(log, line, entries, OP_GC);

    if (!entry)
        return;
    entry->op.concurrent = !pause;
    entry->op.dur_ns = dur_ns;
    entry->op.context = cycle;
    entry->op.heap_before = heap[0];
    entry->op.heap_after = heap[1];
    set_name(entry, text);
    set_reason(log, entry);
    if (aborted)
        entry_text(entry->reason, scan_of("Aborted"));
}

/* "Allocation Stall (main) 9.767ms": one thread waited for ZGC, and the others ran on. */
static void stall(struct unified *log, struct scan line, struct scan text, entry_list *entries)
{
    i64 dur_ns = take_duration(&text);
    struct log_entry *entry = dur_ns == UNMEASURED ? NULL : add(log, line, entries, OP_GC);

    if (!entry)
        return;
    entry->op.concurrent = true;
    entry->op.dur_ns = dur_ns;
    set_name(entry, text);
}

void unified_line(struct unified *log, struct scan line, entry_list *entries)
{
    struct scan text = decorators_skip(line);
    i64 cycle = UNMEASURED;

    line.end = text.at;
    scan_trim(&text);

    bool in_cycle = scan_cycle(&text, &cycle);

    if (scan_word(&text, "Cancelling GC: "))
        entry_text(log->cancelled_by, text);
    else if (in_cycle)
        phase(log, line, text, cycle, entries);
    else if (scan_word(&text, "Safepoint \""))
        safepoint(log, line, text, entries);
    else if (scan_word(&text, "Total time for which application threads were stopped: "))
        old_safepoint(log, line, text, entries);
    else if (scan_word(&text, "Entering safepoint region: "))
        entry_text(log->safepoint, text);
    else if (scan_starts(text, "Allocation Stall (") || scan_starts(text, "Relocation Stall ("))
        stall(log, line, text, entries);
    else if (is_greeting(text))
        log->first_id = decorators_parse(line).ids[0];
}
