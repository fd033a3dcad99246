/* A machine that a test of the stall finder moves by hand. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "views/stalls.h"

#include "unit.h"

#define MS MILLISECOND
#define CPUS 3

static struct {
    struct run run;
    struct threads *threads;
    struct stalls *stalls;
    struct thread *on_cpu[CPUS];
    u64 ids;
    u64 allowed;
    i64 throttled_ns; /* for the next thread that gets a CPU */
    i64 ts;
    const struct stall *worst;
    size_t count;
} m;

static void give(struct event event)
{
    event.ts = m.ts;
    stalls_add(m.stalls, &event);
    threads_apply(m.threads, &event);
}

static int power_off(void **state)
{
    stalls_free(m.stalls);
    threads_free(m.threads);
    memset(&m, 0, sizeof(m));
    return 0;
}

static void boot(size_t limit)
{
    m.run = (struct run){.cpus = CPUS, .cpu_limit = CPUS, .has = STALLS_WANTS};
    m.threads = threads_new();
    m.stalls = stalls_new(&m.run, m.threads, limit, false);
    m.allowed = 1;
    give((struct event){EVENT_START, -1});
}

static void present(struct thread *thread, enum state state, int cpu)
{
    give((struct event){EVENT_PRESENT, cpu, .thread = thread, .present = {state}});
}

static struct thread *sleeper(const char *name)
{
    struct identity who = {++m.ids, 100, 100 + (i32)m.ids, 1, .selected = true};
    struct thread *thread;

    snprintf(who.comm, sizeof(who.comm), "%s", name);
    thread = threads_add(m.threads, &who);
    present(thread, STATE_SLEEP, 0);
    return thread;
}

/* `next` takes the CPU, and whoever had it goes into `state`. */
static void run(int cpu, struct thread *next, enum state state)
{
    struct switch_event sw = {next, state, .next_allowed = m.allowed};

    if (next && (next->state == STATE_WAIT || next->state == STATE_THROTTLED)) {
        sw.next_queued_ns = m.ts - next->since;
        sw.next_throttled_ns = m.throttled_ns;
    }
    give((struct event){EVENT_SWITCH, cpu, .thread = m.on_cpu[cpu], .sw = sw});
    m.on_cpu[cpu] = next;
    m.throttled_ns = 0;
}

static void wake(struct thread *thread, struct thread *waker)
{
    give((struct event){EVENT_WAKE, 0, .thread = thread,
                        .wake = {waker, waker ? WAKE_BY_THREAD : WAKE_BY_IRQ}});
}

static struct thread *runner(const char *name, int cpu)
{
    struct thread *thread = sleeper(name);

    run(cpu, thread, STATE_SLEEP);
    return thread;
}

static void finish(void)
{
    give((struct event){EVENT_END, -1});
    m.worst = stalls_worst(m.stalls, &m.count);
}
