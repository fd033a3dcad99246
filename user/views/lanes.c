#include "views/lanes.h"

#include <string.h>

enum {
    DIGIT_BITS = 5,
    MORE_DIGITS = 1 << DIGIT_BITS,
    MAX_DIGITS = 13,
    FIRST_DIGIT = 0x3f,
};

static void pack(packed_numbers *packed, u64 number)
{
    vec_reserve(packed, packed->count + MAX_DIGITS);
    do {
        char digit =
            (char)(FIRST_DIGIT + number % MORE_DIGITS + (number >= MORE_DIGITS ? MORE_DIGITS : 0));

        packed->items[packed->count++] = digit == '\\' ? '#' : digit;
        number >>= DIGIT_BITS;
    } while (number);
}

static void extend(struct spans *spans, i64 ts, i64 value)
{
    if (ts <= spans->end_ts)
        return;
    pack(&spans->packed, (u64)(ts - spans->end_ts));
    pack(&spans->packed, (u64)value);
    spans->end_ts = ts;
}

static void identify(struct thread_lane *lane, const struct identity *who, i64 ts)
{
    if (!lane->names.count || strcmp(lane->who.comm, who->comm) != 0) {
        struct lane_name *name = vec_add(&lane->names);

        name->ts = ts;
        memcpy(name->comm, who->comm, COMM_SIZE);
    }
    lane->who = *who;
    lane->who.cgroup = NULL;
}

static struct thread_lane *lane_of(struct lanes *lanes, const struct thread *thread)
{
    struct thread_lane *lane = map_get(&lanes->by_id, thread->who.id);

    if (lane)
        return lane;
    lane = xcalloc(1, sizeof(*lane));
    lane->number = (u32)lanes->thread_lanes.count;
    lane->spans.end_ts = lanes->run->start_ts;
    lane->clock.state = STATE_UNKNOWN;
    lane->absence = STATE_DEAD;
    identify(lane, &thread->who, lanes->run->start_ts);
    map_put(&lanes->by_id, thread->who.id, lane);
    *vec_add(&lanes->thread_lanes) = lane;
    return lane;
}

/* The kernel counts how long each part of a stretch was. This is their usual order. */
static void lay_out(struct thread_lane *lane, i64 ns[STATE_COUNT], int cpu)
{
    static const enum state order[] = {STATE_SLEEP, STATE_BLOCKED, STATE_THROTTLED,
                                       STATE_WAIT,  STATE_RUN,     STATE_STOLEN};

    for (int state = 0; state < STATE_COUNT; state++)
        lane->ns[state] += ns[state];
    if (ns[STATE_STOLEN] < LEAST_STOLEN_SPAN_NS) {
        ns[STATE_RUN] += ns[STATE_STOLEN];
        ns[STATE_STOLEN] = 0;
    }
    for (size_t i = 0; i < COUNT_OF(order); i++)
        extend(&lane->spans, lane->spans.end_ts + ns[order[i]],
               order[i] + (order[i] < STATE_WAIT ? max_i64(cpu, 0) * SPAN_STATES : 0));
}

static void follow(struct lanes *lanes, const struct thread *thread, const struct event *event,
                   struct growth growth, enum state state)
{
    if (!thread || !thread->who.selected)
        return;
    struct thread_lane *lane = lane_of(lanes, thread);
    i64 ns[STATE_COUNT] = {0};

    if (threads_in_gap(lanes->threads))
        return;
    if (lane->clock.state >= STATE_COUNT)
        extend(&lane->spans, event->ts, lane->absence);
    thread_clock_advance(&lane->clock, event->ts, growth, state, ns);
    lay_out(lane, ns, event->cpu);
    lane->absence = STATE_DEAD;
}

static void cut(struct thread_lane *lane, const struct thread *thread, i64 ts, enum state absence)
{
    i64 ns[STATE_COUNT] = {0};

    if (lane->absence == STATE_UNKNOWN)
        extend(&lane->spans, ts, STATE_UNKNOWN);
    thread_clock_cut(&lane->clock, thread, ts, ns);
    lay_out(lane, ns, thread->cpu);
    lane->absence = absence;
}

static struct cpu_lane *cpu_lane_of(struct lanes *lanes, int cpu)
{
    if (cpu < 0 || cpu >= lanes->run->cpu_limit)
        return NULL;
    while (lanes->cpu_lanes.count <= (size_t)cpu)
        *vec_add(&lanes->cpu_lanes) = (struct cpu_lane){.spans.end_ts = lanes->run->start_ts};
    lanes->cpu_lanes.items[cpu].seen = true;
    return &lanes->cpu_lanes.items[cpu];
}

static i64 cpu_value(struct lanes *lanes, const struct thread *thread)
{
    return thread ? CPU_THREAD + lane_of(lanes, thread)->number : CPU_IDLE;
}

/* Without the neighbours' switches, only a selected thread is known to have stayed on a CPU. */
static bool sees_all_switches(const struct lanes *lanes)
{
    return lanes->run->has & WANT_NEIGHBOURS;
}

static void add_switch(struct lanes *lanes, const struct event *event)
{
    const struct switch_event *sw = &event->sw;
    struct cpu_lane *cpu = cpu_lane_of(lanes, event->cpu);

    follow(lanes, event->thread, event, growth_of_prev(sw), sw->prev_state);
    follow(lanes, sw->next, event, growth_of_next(sw), STATE_RUN);
    if (!cpu || threads_in_gap(lanes->threads))
        return;

    i64 prev = cpu_value(lanes, event->thread);
    bool stayed = cpu->running == prev || cpu->running == CPU_UNKNOWN;
    bool watched = sees_all_switches(lanes) ||
                   (cpu->running == prev && event->thread && event->thread->who.selected);
    if (!stayed || !watched)
        extend(&cpu->spans, event->ts - (event->thread ? max_i64(sw->prev_run_ns, 0) : 0),
               CPU_UNKNOWN);
    extend(&cpu->spans, event->ts, prev);
    cpu->running = cpu_value(lanes, sw->next);
}

static void add_present(struct lanes *lanes, const struct event *event)
{
    struct cpu_lane *cpu = cpu_lane_of(lanes, event->cpu);

    follow(lanes, event->thread, event, event->present.growth, event->present.state);
    if (cpu && cpu->running == CPU_UNKNOWN && event->present.state == STATE_RUN &&
        !threads_in_gap(lanes->threads))
        cpu->running = cpu_value(lanes, event->thread);
}

static void add_wake(struct lanes *lanes, const struct event *event)
{
    const struct thread *waker = event->wake.waker;
    i64 ns = max_i64(event->ts - lanes->run->start_ts, lanes->last_wake_ns);

    if (!event->thread || !event->thread->who.selected)
        return;
    pack(&lanes->wakes, (u64)(ns - lanes->last_wake_ns));
    pack(&lanes->wakes, lane_of(lanes, event->thread)->number);
    pack(&lanes->wakes, waker ? WAKER_THREAD + lane_of(lanes, waker)->number : event->wake.context);
    lanes->last_wake_ns = ns;
}

static void change_thread(struct lanes *lanes, const struct event *event)
{
    struct thread_lane *lane = map_get(&lanes->by_id, event->thread->who.id);

    if (!lane)
        return;
    if (event->type == EVENT_EXIT || !event->next->selected)
        cut(lane, event->thread, event->ts, STATE_DEAD);
    if (event->type != EVENT_EXIT)
        identify(lane, event->next, event->ts);
}

static void close_cpus(struct lanes *lanes, i64 ts)
{
    vec_for_each (cpu, &lanes->cpu_lanes) {
        i64 value = cpu->running == CPU_UNKNOWN ? CPU_IDLE : cpu->running;
        bool watched =
            sees_all_switches(lanes) ||
            (value >= CPU_THREAD && lanes->thread_lanes.items[value - CPU_THREAD]->who.selected);

        extend(&cpu->spans, ts, watched && !threads_in_gap(lanes->threads) ? value : CPU_UNKNOWN);
        cpu->running = CPU_UNKNOWN;
    }
}

static void close_threads(struct lanes *lanes, i64 ts, enum state absence)
{
    for (u32 i = 0; i < threads_limit(lanes->threads); i++) {
        const struct thread *thread = threads_at(lanes->threads, i);

        if (thread && thread->who.selected)
            cut(lane_of(lanes, thread), thread, ts, absence);
    }
}

void lanes_add(struct lanes *lanes, const struct event *event)
{
    switch (event->type) {
    case EVENT_SWITCH:
        add_switch(lanes, event);
        break;
    case EVENT_PRESENT:
        add_present(lanes, event);
        break;
    case EVENT_FORK:
        follow(lanes, event->thread, event, (struct growth){0}, STATE_SLEEP);
        break;
    case EVENT_WAKE:
        add_wake(lanes, event);
        break;
    case EVENT_EXEC:
    case EVENT_CHANGE:
    case EVENT_EXIT:
        change_thread(lanes, event);
        break;
    case EVENT_GAP:
    case EVENT_END:
        close_cpus(lanes, event->ts);
        close_threads(lanes, event->ts, STATE_UNKNOWN);
        break;
    case EVENT_LOST:
        if (event->lost.closes_gap && threads_in_gap(lanes->threads))
            close_cpus(lanes, event->ts);
        break;
    default:
        break;
    }
}

void lanes_free(struct lanes *lanes)
{
    vec_for_each (lane, &lanes->thread_lanes) {
        vec_free(&(*lane)->names);
        vec_free(&(*lane)->spans.packed);
        free(*lane);
    }
    vec_for_each (cpu, &lanes->cpu_lanes)
        vec_free(&cpu->spans.packed);
    vec_free(&lanes->thread_lanes);
    vec_free(&lanes->cpu_lanes);
    vec_free(&lanes->wakes);
    map_free(&lanes->by_id, NULL);
}
