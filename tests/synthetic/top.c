/*
 * top SLEEPERS CPUS [FRAMES]: the real top over made-up reports, for hosts and names that a test
 * cannot have. With FRAMES it is a recording of so many; without, it is live, five frames a second.
 */
#include "views/top/top.h"

#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/stop.h"
#include "views/top/terminal.h"

#define ID_64 "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static const struct {
    struct identity who;
    int percent[STATE_COUNT];
    i64 wait_ns; /* the length of each wait */
} cast[] = {
    {{1, 100, 100, 1, 0, "spinner", "alpha", "/a"}, {90, 10, 0, 0, 0, 0}, 0},
    {{2, 100, 101, 1, 0, "waiter", "alpha", "/a"}, {20, 0, 60, 0, 20, 0}, 3 * MILLISECOND},
    {{3, 200, 200, 1, 0, "capped", "beta", "/docker/" ID_64}, {10, 0, 0, 50, 40, 0}, 0},
    {{4, 300, 300, 1, 0, "reader", "gamma", "/b"}, {5, 0, 5, 0, 60, 30}, 50 * MICROSECOND},
    {{5, 300, 301, 1, 0, "日本語名前", "gamma", "/b"}, {30, 0, 0, 0, 70, 0}, 0},
    {{6, 300, 4194303, 1, 0, "\033[2J\n\xe6\x97", "gamma", "/b"}, {25, 0, 0, 0, 75, 0}, 0},
    /* It runs for as many percent as the number of the frame. */
    {{7, 400, 400, 1, 0, "counter", "delta", "/b"}, {0, 0, 0, 0, 100, 0}, 0},
};
#define COUNTER 6

static struct report report = {.dur_ns = SECOND};
static struct totals totals[COUNT_OF(cast) + 1];
static i64 frame_limit;

static int give(struct source *source, const struct event **result, int timeout_ms)
{
    static struct event event;
    static i64 frame;
    static i64 due_ns;

    *result = &event;
    if (stop_signal() || (frame_limit && frame == frame_limit)) {
        event = (struct event){.type = EVENT_END, .end.reason = END_OF_INPUT};
        return 1;
    }
    if (frame == 3 && event.type == EVENT_REPORT && getenv("LOSE")) {
        event = (struct event){.type = EVENT_LOST, .lost = {"threads", 42, SECOND}};
        return 1;
    }
    if (!frame_limit && now_ns() < due_ns)
        return 0;
    due_ns = now_ns() + SECOND / 5;
    frame++;
    totals[COUNTER].ns[STATE_RUN] = frame % 100 * SECOND / 100;
    totals[COUNTER].ns[STATE_SLEEP] = SECOND - totals[COUNTER].ns[STATE_RUN];
    event = (struct event){.type = EVENT_REPORT, .ts = frame * SECOND, .report = &report};
    return 1;
}

static void ignore_request(struct source *source)
{
}

static void make_cast(struct usage *usages, int cpus)
{
    for (size_t i = 0; i < COUNT_OF(cast); i++) {
        for (int state = 0; state < STATE_COUNT; state++)
            totals[i].ns[state] = cast[i].percent[state] * SECOND / 100;
        if (cast[i].wait_ns) {
            totals[i].voluntary = totals[i].ns[STATE_WAIT] / cast[i].wait_ns;
            totals[i].wait_max_ns = cast[i].wait_ns;
            histogram_add(&totals[i].histograms[HISTOGRAM_WAIT], bucket_of(cast[i].wait_ns),
                          totals[i].voluntary);
        }
        usages[i] = (struct usage){&cast[i].who, i ? cpus - 1 : 0, &totals[i]};
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;

    int sleepers = atoi(argv[1]);
    int cpus = atoi(argv[2]);
    struct identity *crowd = xcalloc(sleepers + 1, sizeof(*crowd));
    struct usage *usages = xcalloc(sleepers + COUNT_OF(cast), sizeof(*usages));
    i64 *idle_ns = xcalloc(cpus, sizeof(*idle_ns));
    struct run run = {.cpus = cpus, .cpu_limit = cpus};
    struct source source = {give, argc > 3 ? NULL : ignore_request, NULL, &run};
    int status;

    make_cast(usages, cpus);
    totals[COUNT_OF(cast)].ns[STATE_SLEEP] = SECOND;
    for (int i = 0; i < sleepers; i++) {
        crowd[i] = (struct identity){100 + i, 1000 + i / 100 * 100, 1000 + i, .process = "crowd",
                                     .cgroup = "/crowd"};
        snprintf(crowd[i].comm, COMM_SIZE, "idle%d", i);
        usages[COUNT_OF(cast) + i] = (struct usage){&crowd[i], i % cpus, &totals[COUNT_OF(cast)]};
    }
    for (int cpu = 1; cpu < cpus - 1; cpu++)
        idle_ns[cpu] = SECOND;
    report = (struct report){SECOND, usages, sleepers + COUNT_OF(cast), idle_ns, cpus};
    frame_limit = argc > 3 ? atoi(argv[3]) : 0;

    setlocale(LC_CTYPE, "C.UTF-8");
    stop_install();
    status = terminal_check();
    if (!status)
        status = top_run(&source, &(struct top_options){.interval_ns = SECOND / 5});
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        totals_clear(&totals[i]);
    free(crowd);
    free(usages);
    free(idle_ns);
    report.usages = NULL;
    return abs(status);
}
