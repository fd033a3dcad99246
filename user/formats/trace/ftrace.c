#include "formats/trace/ftrace.h"

#include <sched.h>
#include <stdio.h>

#include "records/op.h"

/* Priorities are not traced. Readers draw a missing one as real-time, so all get the default. */
#define PRIORITY 120

#define FLAG_HARDIRQ 0x08
#define FLAG_SOFTIRQ 0x10

const struct tracepoint tracepoints[TRACEPOINT_COUNT] = {
    [SCHED_SWITCH] = {"sched",
                      "sched_switch",
                      4,
                      {{"prev_comm", FTRACE_COMM, 1},
                       {"prev_pid", FTRACE_INT, 2},
                       {"prev_prio", FTRACE_INT, 3},
                       {"prev_state", FTRACE_LONG, 4},
                       {"next_comm", FTRACE_COMM, 5},
                       {"next_pid", FTRACE_INT, 6},
                       {"next_prio", FTRACE_INT, 7}},
                      "\"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s ==> next_comm=%s "
                      "next_pid=%d next_prio=%d\", REC->prev_comm, REC->prev_pid, REC->prev_prio, "
                      "REC->prev_state ? __print_flags(REC->prev_state, \"|\", { 1, \"S\" }, "
                      "{ 2, \"D\" }, { 16, \"X\" }) : \"R\", REC->next_comm, REC->next_pid, "
                      "REC->next_prio"},
    [SCHED_WAKING] = {"sched",
                      "sched_waking",
                      20,
                      {{"comm", FTRACE_COMM, 1},
                       {"pid", FTRACE_INT, 2},
                       {"prio", FTRACE_INT, 3},
                       {"target_cpu", FTRACE_INT, 5}}},
    [SCHED_MIGRATE_TASK] = {"sched",
                            "sched_migrate_task",
                            491,
                            {{"comm", FTRACE_COMM, 1},
                             {"pid", FTRACE_INT, 2},
                             {"prio", FTRACE_INT, 3},
                             {"orig_cpu", FTRACE_INT, 4},
                             {"dest_cpu", FTRACE_INT, 5}}},
    [SCHED_PROCESS_EXEC] = {"sched",
                            "sched_process_exec",
                            237,
                            {{"filename", FTRACE_COMM, 1},
                             {"pid", FTRACE_INT, 2},
                             {"old_pid", FTRACE_INT, 3}}},
    [SCHED_PROCESS_FREE] = {"sched",
                            "sched_process_free",
                            240,
                            {{"comm", FTRACE_COMM, 1},
                             {"pid", FTRACE_INT, 2},
                             {"prio", FTRACE_INT, 3}}},
    [TASK_NEWTASK] = {"task",
                      "task_newtask",
                      235,
                      {{"pid", FTRACE_INT, 1},
                       {"comm", FTRACE_COMM, 2},
                       {"clone_flags", FTRACE_LONG, 3}}},
    [TASK_RENAME] = {"task",
                     "task_rename",
                     236,
                     {{"pid", FTRACE_INT, 1},
                      {"oldcomm", FTRACE_COMM, 2},
                      {"newcomm", FTRACE_COMM, 3}}},
    [TIDEMARK_LOST] = {"tidemark",
                       "lost",
                       0,
                       {{"what", FTRACE_COMM}, {"count", FTRACE_LONG}, {"dur_ns", FTRACE_LONG}}},
    [TIDEMARK_TRIGGER] = {"tidemark", "trigger", 0, {{"reason", FTRACE_TEXT}}},
    [TIDEMARK_OP] = {"tidemark",
                     "op",
                     0,
                     {{"kind", FTRACE_COMM},
                      {"name", FTRACE_TEXT},
                      {"process", FTRACE_INT},
                      {"dur_ns", FTRACE_LONG},
                      {"concurrent", FTRACE_INT},
                      {"context", FTRACE_LONG},
                      {"reason", FTRACE_TEXT}}},
};

void ftrace_init(struct ftrace *ftrace, const struct timeline *timeline)
{
    ftrace->timeline = timeline;
    ftrace->cpus = xcalloc(timeline->run->cpu_limit, sizeof(*ftrace->cpus));
    for (int cpu = 0; cpu < timeline->run->cpu_limit; cpu++)
        snprintf(ftrace->cpus[cpu].idle_name, sizeof(ftrace->cpus->idle_name), "swapper/%d", cpu);
}

void ftrace_free(struct ftrace *ftrace)
{
    free(ftrace->cpus);
}

i32 ftrace_tid(const struct identity *who)
{
    return who->tid == NO_ID ? FTRACE_LOST_TID + 1 + (i32)(who->id % FTRACE_LOST_TID) : who->tid;
}

static i32 tid_of(const struct thread *thread)
{
    return thread ? ftrace_tid(&thread->who) : 0;
}

/* Evaluates to true, for ftrace_convert() to return. */
#define FILL(result, tracepoint, ...)                                        \
    ((result)->id = (tracepoint),                                            \
     memcpy((result)->values, (union value[FTRACE_MAX_FIELDS]){__VA_ARGS__}, \
            sizeof((result)->values)),                                       \
     true)

void ftrace_switch(const struct ftrace *ftrace, int cpu, const struct identity *prev, i64 state,
                   const struct identity *next, struct ftrace_event *result)
{
    const char *idle = ftrace->cpus[cpu].idle_name;

    result->cpu = cpu;
    result->tid = prev ? ftrace_tid(prev) : 0;
    result->flags = 0;
    (void)FILL(result, SCHED_SWITCH, {.text = prev ? prev->comm : idle}, {result->tid}, {PRIORITY},
               {prev ? state : 0}, {.text = next ? next->comm : idle},
               {next ? ftrace_tid(next) : 0}, {PRIORITY});
}

/* The tracepoint's encoding, in the bits that no kernel version has moved. */
static i64 kernel_state(enum state state)
{
    static const u8 bits[STATE_UNKNOWN + 1] = {
        [STATE_SLEEP] = 0x01, [STATE_BLOCKED] = 0x02, [STATE_DEAD] = 0x10};

    return bits[state];
}

static bool convert_thread_event(const struct event *event, struct ftrace_event *result)
{
    const struct identity *who = &event->thread->who;
    union value comm = {.text = who->comm};
    union value tid = {ftrace_tid(who)};

    switch (event->type) {
    case EVENT_WAKE:
        if (event->wake.context == WAKE_BY_THREAD)
            result->tid = tid_of(event->wake.waker);
        else
            result->flags = event->wake.context == WAKE_BY_IRQ ? FLAG_HARDIRQ : FLAG_SOFTIRQ;
        return FILL(result, SCHED_WAKING, comm, tid, {PRIORITY}, {max_i64(event->thread->cpu, 0)});
    case EVENT_MIGRATE:
        return FILL(result, SCHED_MIGRATE_TASK, comm, tid, {PRIORITY}, {event->migrate.from},
                    {event->migrate.to});
    case EVENT_FORK:
        result->tid = tid_of(event->parent);
        return FILL(result, TASK_NEWTASK, tid, comm,
                    {event->parent && who->tid != who->pid ? CLONE_THREAD : 0});
    case EVENT_EXEC:
        result->tid = ftrace_tid(event->next);
        return FILL(result, SCHED_PROCESS_EXEC, {.text = event->next->comm}, {result->tid}, tid);
    case EVENT_CHANGE:
        result->tid = result->tid ? result->tid : ftrace_tid(who);
        return event_renames(event) &&
               FILL(result, TASK_RENAME, tid, comm, {.text = event->next->comm});
    case EVENT_EXIT:
        return FILL(result, SCHED_PROCESS_FREE, comm, tid, {PRIORITY});
    default:
        return false;
    }
}

static bool convert(const struct ftrace *ftrace, const struct event *event,
                    struct ftrace_event *result)
{
    const struct op *op = event->op;

    result->cpu = (i32)max_i64(event->cpu, 0);
    result->tid = tid_of(ftrace->cpus[result->cpu].running);
    result->flags = 0;
    switch (event->type) {
    case EVENT_SWITCH:
        ftrace_switch(ftrace, result->cpu, event->thread ? &event->thread->who : NULL,
                      kernel_state(event->sw.prev_state),
                      event->sw.next ? &event->sw.next->who : NULL, result);
        return true;
    case EVENT_LOST:
        return FILL(result, TIDEMARK_LOST, {.text = event->lost.what}, {event->lost.count},
                    {event->lost.dur_ns});
    case EVENT_TRIGGER:
        return FILL(result, TIDEMARK_TRIGGER, {.text = event->text});
    case EVENT_OP:
        return FILL(result, TIDEMARK_OP, {.text = op_kind_name(op->kind)}, {.text = op->name},
                    {op->pid}, {op->dur_ns}, {op->concurrent}, {op->context}, {.text = op->reason});
    default:
        return event->thread && convert_thread_event(event, result);
    }
}

/* Without the switches between neighbours, only a selected thread is seen to leave its CPU. */
static void follow_cpus(struct ftrace *ftrace, const struct event *event)
{
    const struct thread *thread = event->thread;
    bool unseen =
        event->type == EVENT_EXIT || (event->type == EVENT_CHANGE && !event->next->selected);

    for (int i = 0; i < (unseen ? ftrace->timeline->run->cpu_limit : 0); i++) {
        if (ftrace->cpus[i].running == thread)
            ftrace->cpus[i].running = NULL;
    }
    if (event->cpu < 0)
        return;
    if (event->type == EVENT_SWITCH)
        thread = event->sw.next;
    else if (event->type == EVENT_GAP)
        thread = NULL;
    else if (event->type != EVENT_PRESENT || event->present.state != STATE_RUN)
        return;
    if (thread_is_selected(thread) || ftrace->timeline->run->has & WANT_NEIGHBOURS)
        ftrace->cpus[event->cpu].running = thread;
    else
        ftrace->cpus[event->cpu].running = NULL;
}

bool ftrace_convert(struct ftrace *ftrace, const struct event *event, struct ftrace_event *result)
{
    bool shown = timeline_shows(ftrace->timeline, event) && convert(ftrace, event, result);

    follow_cpus(ftrace, event);
    return shown;
}
