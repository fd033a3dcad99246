#include "formats/trace/records.h"

#include "formats/timeline.h"

/* clang-format off */
#define ID(name) {name, NULL, FIELD_ID}
#define TEXT(name) {name, NULL, FIELD_TEXT}
#define DURATION(name) {name, NULL, FIELD_DURATION}
#define THREAD(prefix) ID(prefix "pid"), ID(prefix "tid"), TEXT(prefix "comm")
#define SHAPE(name, fields) {name, fields, COUNT_OF(fields)}
/* clang-format on */

static const struct field switch_fields[] = {
    ID("cpu"),       THREAD("prev_"),     TEXT("prev_state"),       DURATION("prev_run_ns"),
    THREAD("next_"), DURATION("wait_ns"), DURATION("throttled_ns"),
};
static const struct field wake_fields[] = {ID("cpu"), THREAD(""), THREAD("waker_"),
                                           TEXT("context")};
static const struct field migrate_fields[] = {ID("cpu"), THREAD(""), ID("from_cpu"), ID("to_cpu")};
static const struct field fork_fields[] = {ID("cpu"), THREAD(""), THREAD("parent_")};
static const struct field exec_fields[] = {ID("cpu"), THREAD(""), TEXT("old_comm"), ID("old_tid")};
static const struct field rename_fields[] = {ID("cpu"), THREAD(""), TEXT("old_comm")};
static const struct field exit_fields[] = {ID("cpu"), THREAD("")};
static const struct field lost_fields[] = {ID("cpu"), TEXT("what"), ID("count"),
                                           DURATION("dur_ns")};
static const struct field trigger_fields[] = {ID("cpu"), THREAD(""), TEXT("reason")};

const struct record_shape record_shapes[RECORD_TYPES] = {
    [RECORD_SWITCH] = SHAPE("switch", switch_fields),
    [RECORD_WAKE] = SHAPE("wake", wake_fields),
    [RECORD_MIGRATE] = SHAPE("migrate", migrate_fields),
    [RECORD_FORK] = SHAPE("fork", fork_fields),
    [RECORD_EXEC] = SHAPE("exec", exec_fields),
    [RECORD_RENAME] = SHAPE("rename", rename_fields),
    [RECORD_EXIT] = SHAPE("exit", exit_fields),
    [RECORD_LOST] = SHAPE("lost", lost_fields),
    [RECORD_TRIGGER] = SHAPE("trigger", trigger_fields),
    [RECORD_OP] = SHAPE("op", op_fields),
};

static union value *put_identity(union value *at, const struct identity *who)
{
    at[0].number = who ? id_or_unmeasured(who->pid) : UNMEASURED;
    at[1].number = who ? id_or_unmeasured(who->tid) : UNMEASURED;
    at[2].text = who ? who->comm : NULL;
    return at + 3;
}

static union value *put_thread(union value *at, const struct thread *thread)
{
    return put_identity(at, thread ? &thread->who : NULL);
}

static void put_switch(union value *at, const struct event *event)
{
    static const struct identity idle = {.comm = "idle"};
    const struct switch_event *sw = &event->sw;
    i64 throttled = clamp_i64(sw->next_throttled_ns, 0, sw->next_queued_ns);

    at = put_identity(at, event->thread ? &event->thread->who : &idle);
    at++->text = event->thread ? state_name(sw->prev_state) : "idle";
    at++->number = thread_is_selected(event->thread) ? sw->prev_run_ns : UNMEASURED;
    at = put_identity(at, sw->next ? &sw->next->who : &idle);
    at[0].number = thread_is_selected(sw->next) ? sw->next_queued_ns - throttled : UNMEASURED;
    at[1].number = thread_is_selected(sw->next) ? throttled : UNMEASURED;
}

enum record_type record_of(const struct event *event, union value values[RECORD_MAX_FIELDS])
{
    union value *at = values + 1;

    values[0].number = event->cpu < 0 ? UNMEASURED : event->cpu;
    switch (event->type) {
    case EVENT_SWITCH:
        put_switch(at, event);
        return RECORD_SWITCH;
    case EVENT_WAKE:
        at = put_thread(put_thread(at, event->thread), event->wake.waker);
        at->text = wake_context_names[event->wake.context];
        return RECORD_WAKE;
    case EVENT_MIGRATE:
        at = put_thread(at, event->thread);
        at[0].number = event->migrate.from;
        at[1].number = event->migrate.to;
        return RECORD_MIGRATE;
    case EVENT_FORK:
        put_thread(put_thread(at, event->thread), event->parent);
        return RECORD_FORK;
    case EVENT_CHANGE:
    case EVENT_EXEC:
        if (event->type == EVENT_CHANGE && !event_renames(event))
            return RECORD_NONE;
        at = put_identity(at, event->next);
        at[0].text = event->thread->who.comm;
        at[1].number = id_or_unmeasured(event->thread->who.tid);
        return event->type == EVENT_EXEC ? RECORD_EXEC : RECORD_RENAME;
    case EVENT_EXIT:
        put_thread(at, event->thread);
        return RECORD_EXIT;
    case EVENT_LOST:
        at[0].text = event->lost.what;
        at[1].number = event->lost.count;
        at[2].number = event->lost.dur_ns;
        return RECORD_LOST;
    case EVENT_TRIGGER:
        put_thread(at, event->thread)->text = event->text;
        return RECORD_TRIGGER;
    case EVENT_OP:
        op_values(event->op, values);
        return RECORD_OP;
    default:
        return RECORD_NONE;
    }
}
