#include "store/layout.h"

#include <stdint.h>

#include "records/op.h"
#include "store/format.h"

enum member_type {
    MEMBER_NUMBER,
    MEMBER_NAME, /* an array of char */
    MEMBER_TEXT, /* a pointer, which may be NULL unless `low` is 1 */
};

struct member {
    enum member_type type;
    u16 offset;
    u16 size;
    i64 low;
    i64 high;
    bool optional; /* may be UNMEASURED */
};

#define PLACE(type, name) offsetof(struct type, name), sizeof(((struct type *)0)->name)
// clang-format off
#define NUMBER(type, name, low, high) {MEMBER_NUMBER, PLACE(type, name), low, high}
#define OPTIONAL(type, name) {MEMBER_NUMBER, PLACE(type, name), -TIME_LIMIT, TIME_LIMIT, true}
#define NAME(type, name) {MEMBER_NAME, PLACE(type, name)}
#define TEXT(type, name) {MEMBER_TEXT, PLACE(type, name), 1}
#define TEXT_OR_NULL(type, name) {MEMBER_TEXT, PLACE(type, name)}
#define LAYOUT(members) {members, COUNT_OF(members)}
// clang-format on
#define FLAG(type, name) NUMBER(type, name, 0, 1)
#define ID(type, name) NUMBER(type, name, NO_ID, INT32_MAX)
#define CPU(type, name) NUMBER(type, name, -1, CPU_LIMIT - 1)
#define STATE(type, name) NUMBER(type, name, 0, STATE_UNKNOWN)
#define TIME(type, name) NUMBER(type, name, -TIME_LIMIT, TIME_LIMIT)
#define GROWTH(type, name) NUMBER(type, name, -GROWTH_LIMIT, GROWTH_LIMIT)
#define ANY(type, name) NUMBER(type, name, INT64_MIN, INT64_MAX)

/* These enums are stored as they are. */
_Static_assert(STATE_WAIT == 2 && STATE_SLEEP == 4 && STATE_DEAD == 6 && STATE_UNKNOWN == 7, "");
_Static_assert(CLOCK_NAME_REALTIME == 1 && CLOCK_NAME_RELATIVE == 3, "");
_Static_assert(WAKE_BY_IRQ == 2 && END_ERROR == 4 && OP_SPAN == 2 && FRAME_UNKNOWN == 5, "");

static const struct member run_members[] = {
    NAME(run_record, writer),
    NAME(run_record, run.kernel),
    NUMBER(run_record, run.cpus, 0, CPU_LIMIT),
    NUMBER(run_record, run.cpu_limit, 1, CPU_LIMIT),
    NUMBER(run_record, run.has, 0, UINT32_MAX),
    TIME(run_record, run.start_ts),
    TIME(run_record, run.origin_ts),
    TIME(run_record, planned_ts),
    NUMBER(run_record, run.clock, 0, UINT8_MAX),
};

static const struct member end_members[] = {
    NUMBER(event, end.reason, 0, UINT8_MAX),
    NUMBER(event, end.clamped, 0, COUNT_LIMIT),
    NUMBER(event, end.status, INT32_MIN, INT32_MAX),
};

#define IDENTITY(type, prefix)                                            \
    ID(type, prefix pid), ID(type, prefix tid), ID(type, prefix ppid),    \
        NUMBER(type, prefix uid, 0, UINT32_MAX), NAME(type, prefix comm), \
        NAME(type, prefix process), TEXT_OR_NULL(type, prefix cgroup), FLAG(type, prefix selected)

static const struct member identity_members[] = {IDENTITY(identity, )};

static const struct member thread_members[] = {
    ANY(thread_record, who.id),        IDENTITY(thread_record, who.),
    FLAG(thread_record, known),        STATE(thread_record, state),
    CPU(thread_record, cpu),           TIME(thread_record, since_ns),
    TIME(thread_record, mark_ns),      NUMBER(thread_record, stack, 0, UINT32_MAX),
    STATE(thread_record, stack_state), NUMBER(thread_record, stack_weight, 0, COUNT_LIMIT),
};

static const struct member frame_members[] = {
    TEXT(frame, name),
    TEXT_OR_NULL(frame, module),
    TEXT_OR_NULL(frame, file),
    NUMBER(frame, line, INT32_MIN, INT32_MAX),
    NUMBER(frame, kind, 0, UINT8_MAX),
    FLAG(frame, java),
};

static const struct member tick_members[] = {
    ANY(tick_record, realtime_offset_ns),
    ANY(tick_record, boottime_offset_ns),
};

static const struct member present_members[] = {
    STATE(event, present.state),
    GROWTH(event, present.growth.run_ns),
    GROWTH(event, present.growth.queued_ns),
    GROWTH(event, present.growth.throttled_ns),
};

static const struct member migrate_members[] = {
    CPU(event, migrate.from),
    CPU(event, migrate.to),
};

static const struct member lost_members[] = {
    TEXT(event, lost.what),
    OPTIONAL(event, lost.count),
    OPTIONAL(event, lost.dur_ns),
    FLAG(event, lost.closes_gap),
};

static const struct member sample_members[] = {
    NUMBER(sample_record, stack, 1, UINT32_MAX),
    STATE(sample_record, sample.state),
    FLAG(sample_record, sample.waker),
    NUMBER(sample_record, sample.weight, 0, COUNT_LIMIT),
    TEXT_OR_NULL(sample_record, sample.event),
};

static const struct member op_members[] = {
    NUMBER(op, kind, 0, UINT8_MAX),
    FLAG(op, concurrent),
    TEXT(op, name),
    TEXT_OR_NULL(op, cause),
    TEXT_OR_NULL(op, reason),
    OPTIONAL(op, pid),
    OPTIONAL(op, tid),
    TIME(op, dur_ns),
    OPTIONAL(op, context),
    OPTIONAL(op, reach_ns),
    OPTIONAL(op, heap_before),
    OPTIONAL(op, heap_after),
    OPTIONAL(op, workers),
    OPTIONAL(op, run_ns),
    OPTIONAL(op, stolen_ns),
    OPTIONAL(op, wait_ns),
    OPTIONAL(op, throttled_ns),
    OPTIONAL(op, blocked_ns),
    OPTIONAL(op, imbalance),
};

static const struct member trigger_members[] = {TEXT(event, text)};

const struct layout run_layout = LAYOUT(run_members);
const struct layout end_layout = LAYOUT(end_members);
const struct layout thread_layout = LAYOUT(thread_members);
const struct layout frame_layout = LAYOUT(frame_members);

/* By code, from 1. */
static const struct event_kind kinds[] = {
    {EVENT_MIGRATE, true, LAYOUT(migrate_members)},
    {EVENT_TICK, false, LAYOUT(tick_members)},
    {EVENT_PRESENT, true, LAYOUT(present_members)},
    {EVENT_FORK, true},
    {EVENT_EXEC, true, LAYOUT(identity_members)},
    {EVENT_CHANGE, true, LAYOUT(identity_members)},
    {EVENT_EXIT, true},
    {EVENT_GAP, false},
    {EVENT_LOST, false, LAYOUT(lost_members)},
    {EVENT_STACK, false, LAYOUT(sample_members)},
    {EVENT_OP, false, LAYOUT(op_members)},
    {EVENT_TRIGGER, false, LAYOUT(trigger_members)},
};

const struct event_kind *event_kind_of(u8 code)
{
    return code >= 1 && code <= COUNT_OF(kinds) ? &kinds[code - 1] : NULL;
}

u8 event_code_of(enum event_type type)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].type == type)
            return i + 1;
    return 0;
}

static i64 load_number(const struct member *member, const void *at)
{
    switch (member->size) {
    case 1:
        return *(const u8 *)at;
    case 2:
        return *(const u16 *)at;
    case 4:
        return member->low < 0 ? (i64)(*(const i32 *)at) : (i64)(*(const u32 *)at);
    default:
        return *(const i64 *)at;
    }
}

static void store_number(const struct member *member, void *at, i64 value)
{
    switch (member->size) {
    case 1:
        *(u8 *)at = value;
        break;
    case 2:
        *(u16 *)at = value;
        break;
    case 4:
        *(u32 *)at = value;
        break;
    default:
        *(i64 *)at = value;
    }
}

static void put_text(byte_list *bytes, const char *text, size_t limit)
{
    size_t length = text ? strnlen(text, limit) : 0;

    put_varint(bytes, text ? length + 1 : 0);
    put_bytes(bytes, text, length);
}

/* Puts the length of what follows `start` there, where one byte was left for it. */
static void put_length(byte_list *bytes, size_t start)
{
    size_t end = bytes->count;
    size_t length = end - start - 1;
    u8 varint[VARINT_MAX_SIZE];

    if (length < 0x80) {
        bytes->items[start] = length;
        return;
    }
    put_varint(bytes, length);
    size_t size = bytes->count - end;

    memcpy(varint, bytes->items + end, size);
    memmove(bytes->items + start + size, bytes->items + start + 1, length);
    memcpy(bytes->items + start, varint, size);
    bytes->count--;
}

void record_put(byte_list *bytes, const struct layout *layout, const void *object)
{
    size_t start = bytes->count;

    put_byte(bytes, 0);
    for (size_t i = 0; i < layout->count; i++) {
        const struct member *member = &layout->members[i];
        const void *at = (const char *)object + member->offset;

        if (member->type == MEMBER_NUMBER)
            put_signed(bytes, load_number(member, at));
        else if (member->type == MEMBER_NAME)
            put_text(bytes, at, member->size - 1);
        else
            put_text(bytes, *(const char *const *)at, TEXT_LIMIT);
    }
    put_length(bytes, start);
}

const void *pool_intern(struct pool *pool, const void *bytes, size_t size)
{
    const size_t overhead = 64;
    size_t before = pool->map.count;
    const void *copy = intern_bytes(&pool->map, size ? bytes : "", size);

    if (pool->map.count != before)
        pool->size += size + overhead;
    return copy;
}

static bool take_number(struct cursor *record, const struct member *member, void *at)
{
    i64 value = take_signed(record);

    if ((value < member->low || value > member->high) && !(member->optional && value == UNMEASURED))
        return false;
    store_number(member, at, value);
    return true;
}

static bool take_text(struct cursor *record, const struct member *member, void *at,
                      struct pool *pool)
{
    u64 stored = take_varint(record);
    size_t length = stored ? stored - 1 : 0;
    struct cursor text = take_span(record, length);

    if (text.bad || length > TEXT_LIMIT)
        return false;
    if (member->type == MEMBER_TEXT) {
        *(const char **)at = stored ? pool_intern(pool, text.at, length) : NULL;
        return true;
    }
    memset(at, 0, member->size);
    if (length)
        memcpy(at, text.at, min_i64(length, member->size - 1));
    return true;
}

bool record_take(struct cursor *cursor, const struct layout *layout, void *object,
                 struct pool *pool)
{
    struct cursor record = take_span(cursor, take_varint(cursor));
    bool sound = true;

    for (size_t i = 0; i < layout->count && sound; i++) {
        const struct member *member = &layout->members[i];
        void *at = (char *)object + member->offset;

        if (cursor_has_more(&record))
            sound = member->type == MEMBER_NUMBER ? take_number(&record, member, at)
                                                  : take_text(&record, member, at, pool);
        if (member->type == MEMBER_TEXT && member->low && !*(const char **)at)
            *(const char **)at = "";
    }
    cursor->bad |= !sound || record.bad;
    return !cursor->bad;
}
