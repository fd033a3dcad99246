#include "store/decoder.h"

/* A thread in the table of the chunk. It is small, since every event reads one or two. */
struct entry {
    union {
        u64 id;                /* while the table is loaded */
        struct thread *thread; /* NULL after its last event, and before that of a new one */
    };
    i64 on_ts;
    i64 ready_ts;
    u32 offset; /* of its record in the column */
};

struct decoder {
    struct cursor heads;
    struct cursor times;
    struct cursor growth;
    struct cursor low_bytes;
    struct cursor records;
    VEC(struct entry) table;
    VEC(u64) claims; /* by a thread's index: the number of the last chunk with an entry for it */
    u64 chunks;
    u32 mentioned;
    u32 left;
    i32 cpu;
    i64 ts;
    struct entry **on_cpu; /* by CPU + 1 */
    struct chunk_header header;
    struct run *run;
    struct threads *threads;
    bool with_stacks;
    struct pool pool;
    VEC(const struct stack *) stacks;
    VEC(const struct frame *) frames;
    struct stack *scratch;
    struct op op;
    byte_list columns[COLUMN_COUNT];
};

struct decoder *decoder_new(struct run *run, struct threads *threads, bool with_stacks)
{
    struct decoder *decoder = xcalloc(1, sizeof(*decoder));

    decoder->run = run;
    decoder->threads = threads;
    decoder->with_stacks = with_stacks;
    decoder->on_cpu = xcalloc(run->cpu_limit + 1, sizeof(*decoder->on_cpu));
    if (with_stacks)
        decoder->scratch = xcalloc(1, sizeof(struct stack) + STACK_DEPTH_LIMIT * sizeof(void *));
    return decoder;
}

void decoder_unload(struct decoder *decoder)
{
    decoder_finish(decoder);
    columns_free(decoder->columns);
    vec_free(&decoder->table);
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    decoder_unload(decoder);
    map_free(&decoder->pool.map, intern_free);
    vec_free(&decoder->claims);
    vec_free(&decoder->stacks);
    vec_free(&decoder->frames);
    free(decoder->scratch);
    free(decoder->on_cpu);
    free(decoder);
}

const struct stack *decoder_stack(const struct decoder *decoder, u32 place)
{
    return place && place <= decoder->stacks.count ? decoder->stacks.items[place - 1] : NULL;
}

u32 decoder_events(const struct decoder *decoder)
{
    return decoder->header.events - decoder->left;
}

void decoder_finish(struct decoder *decoder)
{
    decoder->header.events = decoder->left = 0;
}

size_t decoder_interned(const struct decoder *decoder)
{
    return decoder->pool.size;
}

static struct cursor column_cursor(const struct decoder *decoder, enum column id)
{
    return cursor_over(decoder->columns[id].items, decoder->columns[id].count);
}

static const struct frame *take_frame(struct decoder *decoder, struct cursor *column)
{
    u64 ref = take_varint(column);
    struct frame frame = {.kind = FRAME_UNKNOWN};

    if (ref == REF_NEW && record_take(column, &frame_layout, &frame, &decoder->pool)) {
        frame.kind = min_i64(frame.kind, FRAME_UNKNOWN);
        return *vec_add(&decoder->frames) = pool_intern(&decoder->pool, &frame, sizeof(frame));
    }
    return ref - REF_FIRST < decoder->frames.count ? decoder->frames.items[ref - REF_FIRST] : NULL;
}

static bool load_stacks(struct decoder *decoder)
{
    struct cursor column = column_cursor(decoder, COLUMN_STACKS);
    struct stack *stack = decoder->scratch;

    decoder->stacks.count = decoder->frames.count = 0;
    while (cursor_has_more(&column)) {
        u64 shape = take_varint(&column);

        if (shape / 2 > STACK_DEPTH_LIMIT)
            return false;
        stack->depth = shape / 2;
        stack->cut = shape % 2;
        for (u32 i = 0; i < stack->depth; i++)
            if (!(stack->frames[i] = take_frame(decoder, &column)))
                return false;
        *vec_add(&decoder->stacks) =
            pool_intern(&decoder->pool, stack, sizeof(*stack) + stack->depth * sizeof(void *));
    }
    return !column.bad;
}

static void take_thread(struct decoder *decoder, struct cursor *column,
                        struct thread_record *record)
{
    *record = (struct thread_record){.state = STATE_UNKNOWN, .cpu = -1};
    record_take(column, &thread_layout, record, &decoder->pool);
}

/* Returns false for a thread's second entry, which would outlive its exit. */
static bool claim(struct decoder *decoder, const struct thread *thread)
{
    while (decoder->claims.count <= thread->index)
        *vec_add(&decoder->claims) = 0;

    bool first = decoder->claims.items[thread->index] != decoder->chunks;

    decoder->claims.items[thread->index] = decoder->chunks;
    return first;
}

/* In a large table every step misses the cache, and only in short loops do the misses overlap. */
static bool find_threads(struct decoder *decoder)
{
    vec_for_each (entry, &decoder->table)
        entry->thread = threads_find(decoder->threads, entry->id);
    vec_for_each (entry, &decoder->table)
        if (entry->thread && !claim(decoder, entry->thread))
            return false;
    return true;
}

static bool load_table(struct decoder *decoder)
{
    struct cursor column = column_cursor(decoder, COLUMN_THREADS);
    const u8 *start = column.at;

    while (cursor_has_more(&column)) {
        u32 offset = column.at - start;
        struct thread_record record;

        take_thread(decoder, &column, &record);

        i64 since = decoder->ts - record.since_ns;

        *vec_add(&decoder->table) = (struct entry){{record.who.id}, since, since, offset};
        column.bad |= !record.who.id || decoder->table.count > TABLE_LIMIT ||
                      record.cpu >= decoder->run->cpu_limit || record.state == STATE_STOLEN;
    }
    return !column.bad && find_threads(decoder);
}

bool decoder_thread(struct decoder *decoder, size_t place, struct thread_record *record)
{
    struct cursor column = column_cursor(decoder, COLUMN_THREADS);

    if (place >= decoder->table.count)
        return false;
    column.at += decoder->table.items[place].offset;
    take_thread(decoder, &column, record);
    return true;
}

bool decoder_load(struct decoder *decoder, struct input *input, const struct chunk *chunk)
{
    unsigned wanted = decoder->with_stacks ? ~0U : ~(1U << COLUMN_STACKS);

    decoder->ts = chunk->header.first_ts;
    decoder->cpu = -1;
    decoder->chunks++;
    decoder->left = decoder->mentioned = decoder->table.count = 0;
    memset(decoder->on_cpu, 0, (decoder->run->cpu_limit + 1) * sizeof(*decoder->on_cpu));
    if (!input_unpack(input, chunk, wanted, decoder->columns) || !load_stacks(decoder) ||
        !load_table(decoder))
        return false;
    decoder->heads = column_cursor(decoder, COLUMN_HEADS);
    decoder->times = column_cursor(decoder, COLUMN_TIMES);
    decoder->growth = column_cursor(decoder, COLUMN_GROWTH);
    decoder->low_bytes = column_cursor(decoder, COLUMN_LOW_BYTES);
    decoder->records = column_cursor(decoder, COLUMN_RECORDS);
    decoder->header = chunk->header;
    decoder->left = chunk->header.events;
    decoder->run->realtime_offset_ns = chunk->header.realtime_offset_ns;
    decoder->run->boottime_offset_ns = chunk->header.boottime_offset_ns;
    return true;
}

/* The reader may have added the thread since the table was loaded. NULL for a second entry. */
static struct thread *meet(struct decoder *decoder, size_t place)
{
    struct thread_record record;

    decoder_thread(decoder, place, &record);

    struct thread *known = threads_find(decoder->threads, record.who.id);
    struct thread *thread = known ? known : threads_add(decoder->threads, &record.who);

    return claim(decoder, thread) || !known ? thread : NULL;
}

static __attribute__((noinline)) struct entry *mention(struct decoder *decoder, u64 ref)
{
    if (ref == REF_NEW && decoder->mentioned < decoder->table.count) {
        struct entry *entry = &decoder->table.items[decoder->mentioned];

        if (entry->thread || (entry->thread = meet(decoder, decoder->mentioned))) {
            decoder->mentioned++;
            return entry;
        }
    }
    decoder->heads.bad = true;
    return NULL;
}

INLINE struct entry *take_entry(struct decoder *decoder)
{
    u64 ref = take_varint(&decoder->heads);

    if (LIKELY(ref - REF_FIRST < decoder->mentioned))
        return &decoder->table.items[ref - REF_FIRST];
    return ref == REF_NONE ? NULL : mention(decoder, ref);
}

INLINE struct thread *thread_in(const struct entry *entry)
{
    return entry ? entry->thread : NULL;
}

INLINE void take_cpu(struct decoder *decoder)
{
    u64 stored = take_varint(&decoder->heads);

    if (stored > (u64)decoder->run->cpu_limit)
        decoder->heads.bad = true;
    else
        decoder->cpu = (i32)stored - 1;
}

INLINE i64 take_growth(struct decoder *decoder, i64 expected)
{
    i64 value = wrapping_add(unzigzag(take_split(&decoder->growth, &decoder->low_bytes)), expected);

    if (UNLIKELY((u64)value + GROWTH_LIMIT > 2 * GROWTH_LIMIT))
        decoder->growth.bad = true;
    return value;
}

INLINE bool take_switch(struct decoder *decoder, u8 head, struct event *event)
{
    struct switch_event *sw = &event->sw;
    i64 ts = decoder->ts;

    if (head & HEAD_SWITCH_CPU)
        take_cpu(decoder);

    struct entry **on_cpu = &decoder->on_cpu[decoder->cpu + 1];
    struct entry *leaving = head & HEAD_SWITCH_PREV ? take_entry(decoder) : *on_cpu;
    struct entry *coming = take_entry(decoder);

    event->type = EVENT_SWITCH;
    event->thread = thread_in(leaving);
    sw->next = thread_in(coming);
    sw->prev_state = head & HEAD_SWITCH_STATE;
    sw->voluntary = head & HEAD_SWITCH_VOLUNTARY;
    sw->prev_run_ns = take_growth(decoder, leaving ? ts - leaving->on_ts : 0);
    sw->next_queued_ns = take_growth(decoder, coming ? ts - coming->ready_ts : 0);
    sw->next_throttled_ns = head & HEAD_SWITCH_EXTRA ? take_growth(decoder, 0) : 0;
    sw->next_allowed = head & HEAD_SWITCH_EXTRA ? take_varint(&decoder->heads) : 0;
    if (leaving)
        leaving->ready_ts = ts;
    if (coming)
        coming->on_ts = ts;
    *on_cpu = coming;
    return decoder->cpu >= 0 && sw->prev_state != STATE_STOLEN && !decoder->growth.bad;
}

INLINE bool take_wake(struct decoder *decoder, u8 head, struct event *event)
{
    if (head & HEAD_WAKE_CPU)
        take_cpu(decoder);

    struct entry *woken = take_entry(decoder);
    struct entry *waker = NULL;

    event->type = EVENT_WAKE;
    event->thread = thread_in(woken);
    event->wake.context = head & HEAD_WAKE_CONTEXT;
    if (head & HEAD_WAKE_WAKER)
        waker = take_entry(decoder);
    else if (event->wake.context == WAKE_BY_THREAD)
        waker = decoder->on_cpu[decoder->cpu + 1];
    event->wake.waker = thread_in(waker);
    if (woken)
        woken->ready_ts = decoder->ts;
    return event->thread && event->wake.context <= WAKE_BY_IRQ && !(head & HEAD_WAKE_RESERVED);
}

enum outcome {
    MALFORMED = -1,
    PASSED_OVER,
    TAKEN,
};

static enum outcome take_tick(struct decoder *decoder, const struct layout *layout)
{
    struct tick_record tick = {0};
    struct run *run = decoder->run;

    if (!record_take(&decoder->records, layout, &tick, &decoder->pool))
        return MALFORMED;
    run->realtime_offset_ns =
        clamp_i64(wrapping_add(decoder->header.realtime_offset_ns, tick.realtime_offset_ns),
                  -TIME_LIMIT, OFFSET_LIMIT);
    run->boottime_offset_ns =
        clamp_i64(wrapping_add(decoder->header.boottime_offset_ns, tick.boottime_offset_ns),
                  -TIME_LIMIT, OFFSET_LIMIT);
    return TAKEN;
}

static enum outcome take_sample(struct decoder *decoder, const struct layout *layout,
                                struct played *played)
{
    struct sample_record record = {0};

    if (!record_take(&decoder->records, layout, &record, &decoder->pool))
        return MALFORMED;
    if (!decoder->with_stacks)
        return PASSED_OVER;
    played->sample = record.sample;
    played->sample.stack = decoder_stack(decoder, record.stack);
    played->event.sample = &played->sample;
    return played->sample.stack && record.sample.state < STATE_COUNT ? TAKEN : MALFORMED;
}

static enum outcome take_record(struct decoder *decoder, const struct layout *layout,
                                struct played *played)
{
    struct event *event = &played->event;
    i32 cpu_limit = decoder->run->cpu_limit;
    void *object = event;

    if (event->type == EVENT_TICK)
        return take_tick(decoder, layout);
    if (event->type == EVENT_STACK)
        return take_sample(decoder, layout, played);
    if (event->thread && (event->type == EVENT_EXEC || event->type == EVENT_CHANGE)) {
        played->next = event->thread->who;
        event->next = object = &played->next;
    } else if (event->type == EVENT_OP) {
        decoder->op = op_unmeasured(OP_SPAN);
        event->op = object = &decoder->op;
    }
    if (!record_take(&decoder->records, layout, object, &decoder->pool))
        return MALFORMED;
    if (event->type == EVENT_MIGRATE &&
        (event->migrate.from >= cpu_limit || event->migrate.to >= cpu_limit))
        return MALFORMED;
    if (event->type == EVENT_PRESENT && event->present.state == STATE_STOLEN)
        return MALFORMED;
    return event->type == EVENT_OP && decoder->op.kind > OP_SPAN ? PASSED_OVER : TAKEN;
}

static enum outcome take_rare(struct decoder *decoder, u8 code, struct played *played)
{
    const struct event_kind *kind = event_kind_of(code);
    struct event *event = &played->event;

    take_cpu(decoder);

    struct entry *entry = take_entry(decoder);

    if (!kind)
        return record_take(&decoder->records, &(struct layout){0}, NULL, NULL) ? PASSED_OVER
                                                                               : MALFORMED;
    *event = (struct event){.type = kind->type, .thread = thread_in(entry)};
    if (kind->needs_thread && !event->thread)
        return MALFORMED;
    if (kind->type == EVENT_FORK)
        event->parent = thread_in(take_entry(decoder));
    if (entry && kind->type == EVENT_EXIT)
        entry->thread = NULL;
    return take_record(decoder, &kind->layout, played);
}

int decoder_next(struct decoder *decoder, struct played *played)
{
    struct event *event = &played->event;

    while (decoder->left) {
        u8 head = take_byte(&decoder->heads);
        u64 delay = take_split(&decoder->times, &decoder->low_bytes);
        enum outcome outcome;

        if (UNLIKELY(delay > (u64)(decoder->header.last_ts - decoder->ts)))
            return MALFORMED;
        decoder->ts += delay;
        if (head & HEAD_SWITCH)
            outcome = take_switch(decoder, head, event) ? TAKEN : MALFORMED;
        else if (head & HEAD_WAKE)
            outcome = take_wake(decoder, head, event) ? TAKEN : MALFORMED;
        else
            outcome = take_rare(decoder, head, played);
        if (UNLIKELY(outcome == MALFORMED || decoder->heads.bad || decoder->times.bad ||
                     decoder->low_bytes.bad))
            return MALFORMED;
        decoder->left--;
        event->ts = decoder->ts;
        event->cpu = decoder->cpu;
        if (LIKELY(outcome == TAKEN))
            return 1;
    }
    return 0;
}
