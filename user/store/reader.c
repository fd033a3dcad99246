#include "store/reader.h"

/* Far above real use: each is about a gigabyte of memory. */
#define THREADS_LIMIT MAX_TID
#define INTERNED_LIMIT (1UL << 30)

/* A true gap comes with a batch of events, and is followed by an event for every thread. */
#define VISITS_PER_EVENT 1024

#define COMPLAINTS_LIMIT 10

static int read_run(struct reader *reader)
{
    byte_list columns[COLUMN_COUNT] = {0};
    struct run_record record = {0};
    struct chunk chunk;
    enum input_result result = input_next(reader->input, &chunk, -1);
    bool sound = result == INPUT_CHUNK && chunk.header.kind == CHUNK_RUN &&
                 chunk_unpack(&chunk, 1 << COLUMN_RECORDS, columns);
    struct cursor cursor =
        cursor_over(columns[COLUMN_RECORDS].items, columns[COLUMN_RECORDS].count);

    sound = sound && record_take(&cursor, &run_layout, &record, NULL) && record.run.cpu_limit;
    columns_free(columns);
    if (result == INPUT_FAILED)
        return FAILED;
    if (!sound)
        return fail("%s is damaged or cut short in its first 200 bytes, which describe the rest: "
                    "copy or record it again",
                    input_name(reader->input));
    log_debug("%s was written by tidemark %s", input_name(reader->input), record.writer);
    reader->run = record.run;
    reader->planned_ts = record.planned_ts;
    reader->run.realtime_offset_ns = chunk.header.realtime_offset_ns;
    reader->run.boottime_offset_ns = chunk.header.boottime_offset_ns;
    reader->serial = chunk.header.serial;
    reader->whole = !reader->serial;
    reader->ts = -TIME_LIMIT;
    return 0;
}

int reader_open(struct reader *reader, const char *path, bool with_stacks)
{
    int err = input_open(&reader->input, path);

    if (err || (err = read_run(reader)))
        return err;
    reader->threads = threads_new();
    reader->decoder = decoder_new(&reader->run, reader->threads, with_stacks);
    return 0;
}

void reader_close(struct reader *reader)
{
    decoder_free(reader->decoder);
    threads_free(reader->threads);
    trails_free(&reader->trails);
    vec_free(&reader->backlog.events);
    input_close(reader->input);
}

void reader_finish(struct reader *reader)
{
    decoder_unload(reader->decoder);
    input_finish(reader->input);
}

void reader_seek(struct reader *reader, const struct moment *moment)
{
    reader->sought = input_seek(reader->input, moment);
    reader->whole &= !reader->sought;
}

/* The last time that is known, which before the first chunk is the start. */
static i64 reached_ts(const struct reader *reader, i64 limit)
{
    return reader->ts > -TIME_LIMIT ? reader->ts : min_i64(reader->run.start_ts, limit);
}

static bool report_damage(struct reader *reader)
{
    struct damage damage = input_take_damage(reader->input);

    if (damage.size && ++reader->complaints <= COMPLAINTS_LIMIT)
        log_note("%s is damaged: skipping %lld bytes at offset %lld%s", input_name(reader->input),
                 damage.size, damage.offset,
                 reader->complaints == COMPLAINTS_LIMIT ? ", and further damage without a message"
                                                        : "");
    return damage.size;
}

/* Covers what is missing before a chunk with a gap on all CPUs. */
static void bridge(struct reader *reader, const struct chunk_header *header)
{
    struct backlog *backlog = &reader->backlog;
    i64 from = reached_ts(reader, header->first_ts);
    i64 missing = reader->sought ? 0 : header->serial - reader->serial;
    size_t open = reader->trails.gaps.count;

    if (missing) {
        backlog_add(backlog, EVENT_GAP, from, -1, NULL);
        reader->whole = reader->keyframe_sound = false;
    }
    if (!reader->whole) {
        for (size_t i = open; i < header->open_gaps; i++)
            backlog_add(backlog, EVENT_GAP, header->first_ts, -1, NULL);
        for (size_t i = header->open_gaps; i < open; i++)
            backlog_lost(backlog, header->first_ts, reader->trails.gaps.items[i].cpu, "events",
                         UNMEASURED, header->first_ts - reader->trails.gaps.items[i].ts, true);
    }
    if (missing)
        backlog_lost(backlog, header->first_ts, -1, "damaged", missing, header->first_ts - from,
                     true);
    reader->sought = false;
    reader->serial = header->serial;
    reader->ts = header->first_ts;
}

static bool same_identity(const struct identity *a, const struct identity *b)
{
    return a->pid == b->pid && a->tid == b->tid && a->ppid == b->ppid && a->uid == b->uid &&
           !strcmp(a->comm, b->comm) && !strcmp(a->process, b->process) && a->cgroup == b->cgroup;
}

/* Announces a thread from the chunk's table, unless events have kept it up to date. */
static void recover(struct reader *reader, const struct thread_record *record)
{
    struct thread *thread = threads_find(reader->threads, record->who.id);
    i64 ts = reader->header.first_ts;

    if (!thread)
        thread = threads_add(reader->threads, &record->who);

    struct trail *trail = trail_of(&reader->trails, thread);

    if (!same_identity(&thread->who, &record->who))
        backlog_add(&reader->backlog, EVENT_CHANGE, ts, -1, thread)->next = record->who;
    if (thread->state != STATE_UNKNOWN || (trail->id && record->state >= STATE_COUNT))
        return;
    trail->id = record->who.id;
    trail->mark_ts = clamp_i64(ts - record->since_ns + record->mark_ns, -TIME_LIMIT, ts);
    thread->cpu = record->cpu;
    backlog_present(&reader->backlog, &reader->trails, thread, ts,
                    record->state < STATE_COUNT ? record->state : STATE_UNKNOWN);
    if (record->state != STATE_RUN && record->stack_state < STATE_COUNT)
        backlog_stack(&reader->backlog, thread,
                      &(struct sample){.stack = decoder_stack(reader->decoder, record->stack),
                                       .state = record->stack_state,
                                       .weight = record->stack_weight},
                      ts);
}

static void recover_table(struct reader *reader)
{
    const struct chunk_header *header = &reader->header;
    struct thread_record record;

    for (size_t i = 0; decoder_thread(reader->decoder, i, &record); i++, reader->events++)
        if (record.known)
            recover(reader, &record);
    if (header->kind == CHUNK_KEYFRAME) {
        reader->keyframe_sound |= header->flags & KEYFRAME_FIRST;
        reader->whole = reader->keyframe_sound && header->flags & KEYFRAME_LAST;
    }
    reader->table_pending = false;
}

static struct event *add_end(struct reader *reader, enum end_reason reason)
{
    struct event *end =
        &backlog_add(&reader->backlog, EVENT_END, reached_ts(reader, TIME_LIMIT), -1, NULL)->event;

    end->end.reason = reason;
    return end;
}

static void take_end(struct reader *reader, const struct chunk *chunk)
{
    byte_list columns[COLUMN_COUNT] = {0};
    const byte_list *records = &columns[COLUMN_RECORDS];
    struct event stored = {0};

    if (chunk_unpack(chunk, 1 << COLUMN_RECORDS, columns)) {
        struct cursor cursor = cursor_over(records->items, records->count);

        record_take(&cursor, &end_layout, &stored, NULL);
    }
    columns_free(columns);
    if (stored.end.reason == END_ERROR)
        log_note("%s ends where its recorder failed", input_name(reader->input));
    if (input_remaining(reader->input))
        log_note("%s goes on for %lld bytes after its end, which were not read: a file holds one "
                 "recording",
                 input_name(reader->input), input_remaining(reader->input));
    reader->closed = reader->whole && chunk->header.flags & END_AFTER_PRESENT;
    add_end(reader, END_OF_INPUT)->end.clamped = stored.end.clamped;
}

static void take_chunk(struct reader *reader, const struct chunk *chunk)
{
    const struct chunk_header *header = &chunk->header;
    bool missing = header->serial != reader->serial;
    bool has_table = header->kind == CHUNK_EVENTS ||
                     (header->kind == CHUNK_KEYFRAME && (!reader->whole || missing));

    if (!has_table && header->kind != CHUNK_END)
        return;
    if (header->first_ts < reader->ts || header->serial < reader->serial ||
        (has_table && !decoder_load(reader->decoder, reader->input, chunk))) {
        input_reject(reader->input);
        return;
    }
    if (report_damage(reader))
        reader->keyframe_sound = false;
    bridge(reader, header);
    reader->header = *header;
    reader->table_pending = has_table && !reader->whole;
    if (!has_table)
        take_end(reader, chunk);
}

static void end_early(struct reader *reader)
{
    if (report_damage(reader))
        backlog_lost(&reader->backlog, reached_ts(reader, TIME_LIMIT), -1, "damaged", UNMEASURED, 0,
                     false);
    log_note("%s has no end: its recorder was killed, ran out of space or is still running; all "
             "that it holds was read",
             input_name(reader->input));
    add_end(reader, END_OF_INPUT);
}

static bool within_limits(const struct reader *reader)
{
    if (threads_limit(reader->threads) > THREADS_LIMIT)
        log_note("%s has over %d threads at once, which no kernel can: it is not a true recording",
                 input_name(reader->input), THREADS_LIMIT);
    else if (reader->trails.gaps.count > 2 * (size_t)CPU_LIMIT)
        log_note("%s has more open gaps than CPUs: it is not a true recording",
                 input_name(reader->input));
    else if (decoder_interned(reader->decoder) > INTERNED_LIMIT)
        log_note("%s has over 1 GiB of names and stacks: read it in parts, with --from and --to",
                 input_name(reader->input));
    else if (reader->visits / VISITS_PER_EVENT > reader->events + decoder_events(reader->decoder))
        log_note("%s has far more gaps or renames of whole processes than its events can explain: "
                 "it is not a true recording",
                 input_name(reader->input));
    else
        return true;
    return false;
}

void reader_count_pass(struct reader *reader)
{
    reader->visits += threads_limit(reader->threads);
    if (reader->refused || within_limits(reader))
        return;
    reader->refused = true;
    reader->table_pending = false;
    reader->backlog.given = reader->backlog.events.count;
    decoder_finish(reader->decoder);
}

/* Returns false if no chunk came in time. */
static bool next_chunk(struct reader *reader, int timeout_ms)
{
    struct chunk chunk;
    enum input_result result = !reader->refused && within_limits(reader)
                                   ? input_next(reader->input, &chunk, timeout_ms)
                                   : INPUT_FAILED;

    backlog_trim(&reader->backlog);
    if (result == INPUT_CHUNK)
        take_chunk(reader, &chunk);
    else if (result == INPUT_END)
        end_early(reader);
    else if (result != INPUT_NOT_YET)
        add_end(reader, result == INPUT_STOPPED ? END_SIGNAL : END_ERROR);
    return result != INPUT_NOT_YET;
}

struct played *reader_next(struct reader *reader, int timeout_ms)
{
    for (;;) {
        if (UNLIKELY(!backlog_is_empty(&reader->backlog)))
            return backlog_take(&reader->backlog);
        if (UNLIKELY(reader->table_pending)) {
            recover_table(reader);
            continue;
        }

        int got = decoder_next(reader->decoder, &reader->played);

        if (LIKELY(got > 0)) {
            reader->ts = reader->played.event.ts;
            return &reader->played;
        }
        if (got < 0)
            input_reject(reader->input);
        reader->serial += decoder_events(reader->decoder);
        reader->events += decoder_events(reader->decoder);
        decoder_finish(reader->decoder);
        if (!next_chunk(reader, timeout_ms))
            return NULL;
    }
}
