#include "store/encoder.h"

#include <stdint.h>

#include "store/layout.h"

/* A thread's place in the table of the chunk that last mentioned it. */
struct slot {
    u64 id;
    u64 chunk;
    u32 ref;
    i64 on_ts;
    i64 ready_ts;
};

struct encoder {
    byte_list columns[COLUMN_COUNT];
    const struct run *run;
    struct trails *trails;
    VEC(struct slot) slots; /* by thread index */
    u32 *on_cpu;            /* references, by CPU + 1 */
    u64 chunk;
    u32 thread_count;
    i32 cpu;
    i64 first_ts;
    i64 ts;
    struct tick_record offsets;
    /* From the address of one that this chunk holds to its place, counted from 1. */
    struct map stacks;
    struct map frames;
};

struct encoder *encoder_new(const struct run *run, struct trails *trails)
{
    struct encoder *encoder = xcalloc(1, sizeof(*encoder));

    encoder->run = run;
    encoder->trails = trails;
    encoder->on_cpu = xcalloc(run->cpu_limit + 1, sizeof(*encoder->on_cpu));
    return encoder;
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    columns_free(encoder->columns);
    vec_free(&encoder->slots);
    map_free(&encoder->stacks, NULL);
    map_free(&encoder->frames, NULL);
    free(encoder->on_cpu);
    free(encoder);
}

void encoder_begin(struct encoder *encoder, i64 ts)
{
    const struct run *run = encoder->run;

    for (int id = 0; id < COLUMN_COUNT; id++)
        encoder->columns[id].count = 0;
    memset(encoder->on_cpu, 0, (run->cpu_limit + 1) * sizeof(*encoder->on_cpu));
    map_free(&encoder->stacks, NULL);
    map_free(&encoder->frames, NULL);
    encoder->chunk++;
    encoder->thread_count = 0;
    encoder->cpu = -1;
    encoder->first_ts = encoder->ts = ts;
    encoder->offsets = (struct tick_record){run->realtime_offset_ns, run->boottime_offset_ns};
}

const byte_list *encoder_columns(const struct encoder *encoder)
{
    return encoder->columns;
}

size_t encoder_size(const struct encoder *encoder)
{
    size_t size = 0;

    for (int id = 0; id < COLUMN_COUNT; id++)
        size += encoder->columns[id].count;
    return size;
}

/* The place of `object` in `places`, or 0 when it has only now been given one. */
static u32 find_or_place(struct map *places, const void *object)
{
    u32 place = (uintptr_t)map_get(places, (uintptr_t)object);

    if (!place)
        map_put(places, (uintptr_t)object, (void *)(uintptr_t)(places->count + 1));
    return place;
}

static u32 stack_place(struct encoder *encoder, const struct stack *stack)
{
    byte_list *column = &encoder->columns[COLUMN_STACKS];
    u32 place = find_or_place(&encoder->stacks, stack);
    u32 depth = min_i64(stack->depth, STACK_DEPTH_LIMIT);

    if (place)
        return place;
    put_varint(column, depth * 2 + (stack->cut || depth < stack->depth));
    for (u32 i = 0; i < depth; i++) {
        u32 frame = find_or_place(&encoder->frames, stack->frames[i]);

        put_varint(column, frame ? REF_FIRST + frame - 1 : REF_NEW);
        if (!frame)
            record_put(column, &frame_layout, stack->frames[i]);
    }
    return encoder->stacks.count;
}

static void put_thread(struct encoder *encoder, const struct thread *thread, bool with_stack)
{
    const struct trail *trail = trail_of(encoder->trails, thread);
    struct thread_record record = {.who = thread->who, .state = STATE_UNKNOWN, .cpu = -1};

    if (trail->id == thread->who.id) {
        record.known = true;
        record.state = thread->state;
        record.cpu = thread->cpu;
        record.since_ns = encoder->first_ts - thread->since;
        record.mark_ns = trail->mark_ts - thread->since;
    }
    if (with_stack && trail->held.stack) {
        record.stack = stack_place(encoder, trail->held.stack);
        record.stack_state = trail->held.state;
        record.stack_weight = trail->held.weight;
    }
    record_put(&encoder->columns[COLUMN_THREADS], &thread_layout, &record);
}

void encoder_add_thread(struct encoder *encoder, const struct thread *thread)
{
    put_thread(encoder, thread, true);
}

static __attribute__((noinline)) void add_slot(struct encoder *encoder, const struct thread *thread)
{
    bool known = trail_of(encoder->trails, thread)->id == thread->who.id;
    i64 since = known ? thread->since : encoder->first_ts;

    while (encoder->slots.count <= thread->index)
        *vec_add(&encoder->slots) = (struct slot){0};
    encoder->slots.items[thread->index] = (struct slot){
        thread->who.id, encoder->chunk, REF_FIRST + encoder->thread_count++, since, since,
    };
    put_thread(encoder, thread, false);
}

INLINE struct slot *slot_of(const struct encoder *encoder, const struct thread *thread)
{
    return &encoder->slots.items[thread->index];
}

/* Enters a thread in the table if it is not there. */
INLINE u32 refer(struct encoder *encoder, const struct thread *thread)
{
    if (!thread)
        return REF_NONE;
    if (LIKELY(thread->index < encoder->slots.count)) {
        const struct slot *slot = slot_of(encoder, thread);

        if (LIKELY(slot->chunk == encoder->chunk && slot->id == thread->who.id))
            return slot->ref;
    }
    add_slot(encoder, thread);
    return REF_NEW;
}

INLINE void put_growth(struct encoder *encoder, i64 value, i64 expected)
{
    put_split(&encoder->columns[COLUMN_GROWTH], &encoder->columns[COLUMN_LOW_BYTES],
              zigzag(wrapping_sub(value, expected)));
}

INLINE void put_switch(struct encoder *encoder, const struct event *event, i64 ts)
{
    const struct switch_event *sw = &event->sw;
    byte_list *heads = &encoder->columns[COLUMN_HEADS];
    u32 *on_cpu = &encoder->on_cpu[event->cpu + 1];
    u32 prev = refer(encoder, event->thread);
    u32 next = refer(encoder, sw->next);
    u8 head = HEAD_SWITCH | sw->prev_state;

    head |= event->cpu != encoder->cpu ? HEAD_SWITCH_CPU : 0;
    head |= prev != *on_cpu ? HEAD_SWITCH_PREV : 0;
    head |= sw->next_throttled_ns || sw->next_allowed ? HEAD_SWITCH_EXTRA : 0;
    head |= sw->voluntary ? HEAD_SWITCH_VOLUNTARY : 0;
    put_byte(heads, head);
    if (head & HEAD_SWITCH_CPU)
        put_varint(heads, event->cpu + 1);
    if (head & HEAD_SWITCH_PREV)
        put_varint(heads, prev);
    put_varint(heads, next);

    struct slot *leaving = prev ? slot_of(encoder, event->thread) : NULL;
    struct slot *coming = next ? slot_of(encoder, sw->next) : NULL;

    put_growth(encoder, sw->prev_run_ns, leaving ? ts - leaving->on_ts : 0);
    put_growth(encoder, sw->next_queued_ns, coming ? ts - coming->ready_ts : 0);
    if (head & HEAD_SWITCH_EXTRA) {
        put_growth(encoder, sw->next_throttled_ns, 0);
        put_varint(heads, sw->next_allowed);
    }
    if (leaving)
        leaving->ready_ts = ts;
    if (coming)
        coming->on_ts = ts;
    *on_cpu = coming ? coming->ref : REF_NONE;
}

INLINE void put_wake(struct encoder *encoder, const struct event *event, i64 ts)
{
    byte_list *heads = &encoder->columns[COLUMN_HEADS];
    u32 woken = refer(encoder, event->thread);
    u32 waker = refer(encoder, event->wake.waker);
    u32 usual = event->wake.context == WAKE_BY_THREAD ? encoder->on_cpu[event->cpu + 1] : REF_NONE;
    u8 head = HEAD_WAKE | event->wake.context;

    head |= event->cpu != encoder->cpu ? HEAD_WAKE_CPU : 0;
    head |= waker != usual ? HEAD_WAKE_WAKER : 0;
    put_byte(heads, head);
    if (head & HEAD_WAKE_CPU)
        put_varint(heads, event->cpu + 1);
    put_varint(heads, woken);
    if (head & HEAD_WAKE_WAKER)
        put_varint(heads, waker);
    slot_of(encoder, event->thread)->ready_ts = ts;
}

static void put_rare(struct encoder *encoder, const struct event *event)
{
    byte_list *heads = &encoder->columns[COLUMN_HEADS];
    u8 code = event_code_of(event->type);
    const void *object = event;
    struct sample_record sample;
    struct tick_record tick;

    put_byte(heads, code);
    put_varint(heads, event->cpu + 1);
    put_varint(heads, refer(encoder, event->thread));
    if (event->type == EVENT_FORK) {
        put_varint(heads, refer(encoder, event->parent));
    } else if (event->type == EVENT_EXEC || event->type == EVENT_CHANGE) {
        object = event->next;
    } else if (event->type == EVENT_OP) {
        object = event->op;
    } else if (event->type == EVENT_STACK) {
        sample = (struct sample_record){stack_place(encoder, event->sample->stack), *event->sample};
        object = &sample;
    } else if (event->type == EVENT_TICK) {
        tick = (struct tick_record){
            encoder->run->realtime_offset_ns - encoder->offsets.realtime_offset_ns,
            encoder->run->boottime_offset_ns - encoder->offsets.boottime_offset_ns,
        };
        object = &tick;
    }
    record_put(&encoder->columns[COLUMN_RECORDS], &event_kind_of(code)->layout, object);
}

void encoder_add(struct encoder *encoder, const struct event *event, i64 ts)
{
    put_split(&encoder->columns[COLUMN_TIMES], &encoder->columns[COLUMN_LOW_BYTES],
              ts - encoder->ts);
    if (event->type == EVENT_SWITCH)
        put_switch(encoder, event, ts);
    else if (event->type == EVENT_WAKE)
        put_wake(encoder, event, ts);
    else
        put_rare(encoder, event);
    encoder->ts = ts;
    encoder->cpu = event->cpu;
}
