#include "store/idle.h"

#include "base/alloc.h"

struct cpu {
    i64 since;
    i64 idle_ns;
    bool busy;
    bool seen;
};

struct idle {
    const struct run *run;
    const struct threads *threads;
    struct cpu *cpus;
    i64 *result;
};

struct idle *idle_new(const struct run *run, const struct threads *threads)
{
    struct idle *idle = xcalloc(1, sizeof(*idle));

    *idle = (struct idle){run, threads, xcalloc(run->cpu_limit, sizeof(struct cpu)),
                          xcalloc(run->cpu_limit, sizeof(i64))};
    for (int cpu = 0; cpu < run->cpu_limit; cpu++)
        idle->cpus[cpu].since = run->start_ts;
    return idle;
}

void idle_free(struct idle *idle)
{
    if (!idle)
        return;
    free(idle->cpus);
    free(idle->result);
    free(idle);
}

/* Counts the idle time of all CPUs up to `ts`, unless a gap hides it. */
static void settle(struct idle *idle, i64 ts)
{
    bool hidden = threads_in_gap(idle->threads);

    for (struct cpu *cpu = idle->cpus; cpu < idle->cpus + idle->run->cpu_limit; cpu++) {
        if (hidden)
            cpu->busy = false;
        else if (!cpu->busy)
            cpu->idle_ns += ts - cpu->since;
        cpu->since = ts;
    }
}

void idle_add(struct idle *idle, const struct event *event)
{
    if (event->type == EVENT_SWITCH) {
        struct cpu *cpu = &idle->cpus[event->cpu];

        if (!event->thread && !threads_in_gap(idle->threads))
            cpu->idle_ns += event->ts - cpu->since;
        *cpu = (struct cpu){event->ts, cpu->idle_ns, event->sw.next, true};
    } else if (event->type == EVENT_PRESENT) {
        if (event->present.state == STATE_RUN && event->cpu >= 0)
            idle->cpus[event->cpu].busy = idle->cpus[event->cpu].seen = true;
    } else if (event->type == EVENT_GAP || event->type == EVENT_LOST) {
        settle(idle, event->ts);
    }
}

/* A recording has the number of online CPUs, but shows which they are only by their events. */
const i64 *idle_cut(struct idle *idle, i64 ts)
{
    const struct run *run = idle->run;
    bool has_holes = false;

    settle(idle, ts);
    for (int number = run->cpu_limit - 1; number >= 0; number--) {
        struct cpu *cpu = &idle->cpus[number];

        has_holes |= number >= run->cpus && cpu->seen;
        idle->result[number] =
            cpu->seen || (number < run->cpus && !has_holes) ? cpu->idle_ns : UNMEASURED;
        cpu->idle_ns = 0;
    }
    return idle->result;
}
