/* A made-up machine that gives a timeline of every kind of event, and knows where the time went. */
#pragma once

#include <stdio.h>

#include "records/op.h"
#include "records/source.h"
#include "records/stack.h"
#include "store/writer.h"

#define SIMULATION_CPUS 4
#define SIMULATION_START (1000 * SECOND)
/* 2027-01-02 12:00:00 UTC at the start. */
#define SIMULATION_REALTIME_OFFSET (1798891200 * SECOND - SIMULATION_START)

struct truth {
    i64 ns[STATE_COUNT];
    i64 voluntary;
    i64 involuntary;
    i64 migrations;
    i64 counted_ts;
    i64 mark_ts;
};

struct simulation {
    /* What to simulate. */
    u64 seed;
    i64 steps;
    int population;
    int active;  /* how many of them ever run; 0: all */
    i64 step_ns; /* the longest pause between two events */
    bool plain;  /* only switches, wake-ups and ticks */
    bool gaps;
    bool steal;
    i64 from_ts; /* the truth is of this part; 0: no bound */
    i64 to_ts;
    void (*take)(struct simulation *simulation, const struct event *event);
    void *context;

    struct source source;
    struct run run;
    struct threads *threads;
    struct stack_pool pool;
    struct thread *on_cpu[SIMULATION_CPUS];
    VEC(struct truth) truths; /* by id */
    i64 idle_ns[SIMULATION_CPUS];
    i64 idle_since[SIMULATION_CPUS];
    i64 ts;
    i64 tick_ts;
};

static u64 draw(struct simulation *simulation, u64 limit)
{
    simulation->seed = simulation->seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (simulation->seed >> 24) % limit;
}

/* The part of the time since `from` that the truth is about. */
static i64 time_in_part(const struct simulation *simulation, i64 from)
{
    i64 to = simulation->to_ts ? min_i64(simulation->ts, simulation->to_ts) : simulation->ts;

    return max_i64(to - max_i64(from, simulation->from_ts), 0);
}

static struct truth *count_time(struct simulation *simulation, const struct thread *thread)
{
    struct truth *truth = &simulation->truths.items[thread->who.id];

    if (thread->state < STATE_COUNT)
        truth->ns[thread->state] += time_in_part(simulation, truth->counted_ts);
    truth->counted_ts = simulation->ts;
    return truth;
}

static bool is_in_part(const struct simulation *simulation)
{
    return simulation->ts >= simulation->from_ts &&
           (!simulation->to_ts || simulation->ts <= simulation->to_ts);
}

static void emit(struct simulation *simulation, struct event event)
{
    event.ts = simulation->ts;
    if (event.thread)
        count_time(simulation, event.thread);
    simulation->take(simulation, &event);
    threads_apply(simulation->threads, &event);
}

static struct growth take_growth(struct simulation *simulation, const struct thread *thread)
{
    struct growth growth = {0};

    if (!thread)
        return growth;

    struct truth *truth = count_time(simulation, thread);
    i64 ns = simulation->ts - max_i64(truth->mark_ts, thread->since);

    growth.run_ns = thread->state == STATE_RUN ? ns : 0;
    growth.throttled_ns = thread->state == STATE_THROTTLED ? ns : 0;
    growth.queued_ns = thread->state == STATE_WAIT ? ns : growth.throttled_ns;
    if (simulation->steal && growth.run_ns) {
        i64 stolen = (i64)draw(simulation, growth.run_ns);

        growth.run_ns -= stolen;
        truth->ns[STATE_RUN] -= stolen;
        truth->ns[STATE_STOLEN] += stolen;
    }
    truth->mark_ts = simulation->ts;
    return growth;
}

static struct thread *add_thread(struct simulation *simulation, i32 pid, i32 ppid)
{
    u64 id = simulation->truths.count;
    i32 tid = 100 + (i32)id;
    struct identity who = {id, pid ? pid : tid, tid, ppid, 1000 + id % 2, .selected = true};

    snprintf(who.comm, sizeof(who.comm), "worker-%d", (int)(id % 1000000));
    snprintf(who.process, sizeof(who.process), "server-%d", who.pid % 1000000);
    who.cgroup = "/service";
    *vec_add(&simulation->truths) = (struct truth){.mark_ts = simulation->ts};
    return threads_add(simulation->threads, &who);
}

static void emit_present(struct simulation *simulation, struct thread *thread, enum state state)
{
    i32 cpu = state == STATE_RUN ? thread->cpu : (i32)(thread->who.id % SIMULATION_CPUS);

    emit(simulation, (struct event){EVENT_PRESENT, cpu, .thread = thread,
                                    .present = {state, take_growth(simulation, thread)}});
}

static void emit_sample(struct simulation *simulation, struct thread *thread)
{
    const struct frame *frames[5];
    u32 depth = draw(simulation, COUNT_OF(frames) + 1);
    char name[32];

    for (u32 i = 0; i < depth; i++) {
        int number = (int)draw(simulation, 12);

        snprintf(name, sizeof(name), "function_%d", number);
        frames[i] = pool_frame(&simulation->pool,
                               &(struct frame){name, number % 3 ? "libwork.so" : NULL,
                                               number % 2 ? "work.c" : NULL, number * 1000,
                                               number % (FRAME_UNKNOWN + 1), number > 9});
    }

    struct sample sample = {
        .stack = pool_stack(&simulation->pool, frames, depth, !draw(simulation, 5)),
        .state = thread->state,
        .waker = thread->state == STATE_RUN && !draw(simulation, 4),
        .weight = 1 + (i64)draw(simulation, 9999),
        .event = thread->state == STATE_RUN && draw(simulation, 2) ? "page-faults" : NULL,
    };

    emit(simulation, (struct event){EVENT_STACK, thread->cpu, .thread = thread, .sample = &sample});
}

static void emit_switch(struct simulation *simulation, i32 cpu, struct thread *next,
                        enum state state)
{
    struct thread *prev = simulation->on_cpu[cpu];
    struct growth in = take_growth(simulation, next);
    struct switch_event sw = {
        .next = next,
        .prev_state = prev ? state : STATE_WAIT,
        .voluntary = prev && state >= STATE_SLEEP,
        .prev_run_ns = take_growth(simulation, prev).run_ns,
        .next_queued_ns = in.queued_ns,
        .next_throttled_ns = in.throttled_ns,
        .next_allowed = in.queued_ns >= 100 * MICROSECOND ? 15 | (u64)(cpu == 3) << 63 : 0,
    };

    if (prev && is_in_part(simulation)) {
        count_time(simulation, prev)->voluntary += sw.voluntary;
        count_time(simulation, prev)->involuntary += !sw.voluntary;
    }
    if (!prev)
        simulation->idle_ns[cpu] += time_in_part(simulation, simulation->idle_since[cpu]);
    simulation->idle_since[cpu] = simulation->ts;
    simulation->on_cpu[cpu] = next;
    emit(simulation, (struct event){EVENT_SWITCH, cpu, .thread = prev, .sw = sw});
    if (prev && state == STATE_DEAD)
        emit(simulation, (struct event){EVENT_EXIT, cpu, .thread = prev});
    else if (prev && !simulation->plain && !draw(simulation, 8))
        emit_sample(simulation, prev);
}

static void emit_gap(struct simulation *simulation, i32 cpu)
{
    VEC(enum state) states = {0};
    u32 limit = threads_limit(simulation->threads);
    i64 dur_ns = 1 + (i64)draw(simulation, 20 * simulation->step_ns);

    for (u32 index = 0; index < limit; index++) {
        const struct thread *thread = threads_at(simulation->threads, index);

        *vec_add(&states) = thread ? thread->state : STATE_DEAD;
        if (thread)
            count_time(simulation, thread);
    }
    emit(simulation, (struct event){EVENT_GAP, cpu});
    simulation->ts += dur_ns;
    emit(simulation, (struct event){EVENT_LOST, cpu, .lost = {"events", 7, dur_ns, true}});
    for (u32 index = 0; index < limit; index++)
        if (states.items[index] != STATE_DEAD)
            emit_present(simulation, threads_at(simulation->threads, index), states.items[index]);
    vec_free(&states);
}

static void emit_change(struct simulation *simulation, struct thread *thread)
{
    static const char *const names[] = {"renamed", "", "a\"b\\c,\n\x1b\xc3", "fifteen-letters"};
    static const char *const groups[] = {"/service", "/service/batch", "/services", NULL};
    struct identity next = thread->who;

    memset(next.comm, 0, sizeof(next.comm));
    snprintf(next.comm, sizeof(next.comm), "%s", names[draw(simulation, COUNT_OF(names))]);
    next.cgroup = groups[draw(simulation, COUNT_OF(groups))];
    emit(simulation, (struct event){draw(simulation, 2) ? EVENT_EXEC : EVENT_CHANGE, thread->cpu,
                                    .thread = thread, .next = &next});
}

static void emit_op(struct simulation *simulation, struct thread *thread)
{
    struct op op = op_unmeasured(draw(simulation, OP_SPAN + 1));

    op.name = "Pause Young";
    op.dur_ns = (i64)draw(simulation, MILLISECOND);
    if (draw(simulation, 2))
        op = (struct op){op.kind,
                         true,
                         "Mark",
                         "Timer",
                         "done",
                         thread->who.pid,
                         thread->who.tid,
                         op.dur_ns,
                         1,
                         2,
                         3,
                         4,
                         5,
                         6,
                         7,
                         8,
                         9,
                         10,
                         11};
    emit(simulation,
         (struct event){EVENT_OP, -1, .thread = op.concurrent ? thread : NULL, .op = &op});
}

static void step_rarely(struct simulation *simulation, struct thread *thread, i32 cpu)
{
    u64 choice = draw(simulation, 16);

    if (choice < 4 && thread->state == STATE_WAIT && thread->cpu != cpu) {
        count_time(simulation, thread)->migrations += is_in_part(simulation);
        emit(simulation,
             (struct event){EVENT_MIGRATE, cpu, .thread = thread, .migrate = {thread->cpu, cpu}});
    } else if (choice < 6 && simulation->on_cpu[cpu]) {
        emit_switch(simulation, cpu, NULL, STATE_DEAD);
        emit(simulation, (struct event){EVENT_FORK, cpu, .thread = add_thread(simulation, 0, 1),
                                        .parent = simulation->on_cpu[0]});
    } else if (choice < 8) {
        emit_change(simulation, thread);
    } else if (choice < 12) {
        emit_sample(simulation, thread);
    } else if (choice == 12) {
        emit_op(simulation, thread);
    } else if (choice == 13) {
        emit(simulation, (struct event){EVENT_LOST, -1, .lost = {"names", UNMEASURED}});
    } else if (choice == 14) {
        emit(simulation, (struct event){EVENT_TRIGGER, -1, .thread = thread, .text = "a mark"});
    } else if (simulation->gaps && !draw(simulation, 4)) {
        emit_gap(simulation, cpu);
    }
}

static void step(struct simulation *simulation)
{
    static const enum state leaving[] = {STATE_SLEEP, STATE_SLEEP,   STATE_SLEEP,    STATE_WAIT,
                                         STATE_WAIT,  STATE_BLOCKED, STATE_THROTTLED};
    u32 index = draw(simulation, simulation->active ? simulation->active : simulation->population);
    struct thread *thread = threads_at(simulation->threads, index);
    enum state state = leaving[draw(simulation, COUNT_OF(leaving))];
    i32 cpu = (i32)draw(simulation, SIMULATION_CPUS);
    struct thread *waker = simulation->on_cpu[cpu];

    simulation->ts += (i64)draw(simulation, simulation->step_ns);
    if (simulation->ts >= simulation->tick_ts) {
        simulation->tick_ts = simulation->ts + 50 * MILLISECOND;
        simulation->run.boottime_offset_ns += (i64)draw(simulation, 3) - 1;
        emit(simulation, (struct event){EVENT_TICK, -1});
    } else if (!simulation->plain && !draw(simulation, 8)) {
        step_rarely(simulation, thread, cpu);
    } else if (thread->state == STATE_RUN) {
        emit_switch(simulation, thread->cpu, NULL, state);
    } else if (thread->state < STATE_SLEEP) {
        emit_switch(simulation, thread->cpu, thread, state);
    } else {
        enum wake_context context = waker ? draw(simulation, WAKE_BY_IRQ + 1) : WAKE_BY_IRQ;

        emit(simulation, (struct event){EVENT_WAKE, cpu, .thread = thread,
                                        .wake = {context ? NULL : waker, context}});
    }
}

static void simulate(struct simulation *simulation)
{
    simulation->ts = SIMULATION_START;
    simulation->threads = threads_new();
    simulation->run = (struct run){
        .kernel = "6.1.0-simulated",
        .cpus = SIMULATION_CPUS,
        .cpu_limit = SIMULATION_CPUS,
        .has = WANT_THREADS | WANT_SWITCHES | WANT_WAKES | WANT_NEIGHBOURS | WANT_CGROUPS |
               WANT_STACKS | WANT_OPS,
        .start_ts = SIMULATION_START,
        .origin_ts = SIMULATION_START,
        .realtime_offset_ns = SIMULATION_REALTIME_OFFSET,
        .boottime_offset_ns = 500 * SECOND,
    };
    simulation->source = (struct source){.run = &simulation->run, .threads = simulation->threads};
    *vec_add(&simulation->truths) = (struct truth){0};
    for (int cpu = 0; cpu < SIMULATION_CPUS; cpu++)
        simulation->idle_since[cpu] = SIMULATION_START;

    emit(simulation, (struct event){EVENT_START, -1});
    /* Four threads to a process, each the child of the one before. */
    for (int i = 0; i < simulation->population; i++)
        emit_present(simulation,
                     add_thread(simulation, 101 + i / 4 * 4, i < 4 ? 1 : 97 + i / 4 * 4),
                     STATE_SLEEP);
    for (i64 i = 0; i < simulation->steps; i++)
        step(simulation);
    for (u32 index = 0; index < threads_limit(simulation->threads); index++) {
        struct thread *thread = threads_at(simulation->threads, index);

        emit_present(simulation, thread, thread->state);
    }
    for (int cpu = 0; cpu < SIMULATION_CPUS; cpu++)
        if (!simulation->on_cpu[cpu])
            simulation->idle_ns[cpu] += time_in_part(simulation, simulation->idle_since[cpu]);
    emit(simulation, (struct event){EVENT_END, -1, .end = {END_DURATION}});
}

static void simulation_free(struct simulation *simulation)
{
    threads_free(simulation->threads);
    pool_free(&simulation->pool);
    vec_free(&simulation->truths);
}

/* A context for record_event(). */
struct simulated_recorder {
    struct out *out;
    struct writer *writer;
};

static void write_chunk(void *out, const struct chunk *chunk)
{
    out_bytes(out, chunk->bytes, chunk->size);
}

static void record_event(struct simulation *simulation, const struct event *event)
{
    struct simulated_recorder *recorder = simulation->context;

    if (event->type == EVENT_START) {
        recorder->writer = writer_new(&simulation->source, write_chunk, recorder->out);
        writer_put_opening(recorder->writer, recorder->out, &simulation->run, 0, 0);
    } else if (event->type == EVENT_END) {
        writer_flush(recorder->writer);
        writer_put_ending(recorder->writer, recorder->out, event->ts, event);
        writer_free(recorder->writer);
    } else {
        writer_add(recorder->writer, event);
    }
}
