#include "live/session.h"

#include <malloc.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/stop.h"
#include "live/host.h"
#include "live/probe.h"
#include "live/rules.h"

/* A program's exit is announced before its last switch. */
#define LAST_SWITCH_WAITS 10
#define LAST_SWITCH_WAIT_US 300

/* Less than this is the noise of reading two clocks, and not a step of one. */
#define CLOCK_STEP_NS (20 * MICROSECOND)

/* Whether nothing new can enter the selection once it is empty. */
static bool ends_with_targets(const struct source_config *config)
{
    const struct selection *selection = &config->selection;

    return (selection->pids.count || selection->tids.count) && !selection->comms.count &&
           !selection->cgroups.count && !selection->uids.count && !config->control &&
           !config->program;
}

/* Perf events on many CPUs, and probes, take more than the usual 1,024. */
static void allow_more_files(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Mistakes in the flags come before what the host lacks. */
static int prepare(struct session *session)
{
    const struct source_config *config = session->config;
    int err = counters_new(&session->counters, &config->counters);

    if (!err && config->program)
        err = child_new(&session->child, config);
    allow_more_files();
    if (!err)
        err = host_require_basics();
    if (!err)
        err = kernel_open(&session->kernel, config);
    if (!err)
        err = rules_configure(session->kernel, config);
    if (!err && config->control)
        err = control_open(&session->control, config->control);
    vec_for_each (probe, &config->probes) {
        if (!err && (*probe)->configure)
            err = (*probe)->configure(*probe, session->kernel->bpf);
    }
    return err;
}

static int attach(struct session *session)
{
    const struct source_config *config = session->config;
    struct kernel *kernel = session->kernel;
    struct feed *feed = &session->feed;
    int err = kernel_load(kernel);

    if (err)
        return err;
    feed->kernel = kernel;
    feed->config = config;
    if (config->want & WANT_TOTALS)
        session->meter = meter_new(feed, config->want);
    else
        session->timeline = timeline_new(feed);
    kernel->shared->ends_with_targets = ends_with_targets(config);
    /* A timeline learns of the first threads from its snapshot, not through the ring. */
    kernel->shared->started = session->meter;

    err = rules_install(kernel, config);
    if (!err)
        err = kernel_attach(kernel);
    if (!err)
        err = pump_start(&feed->pump, kernel);
    if (!err)
        err = kernel_review(kernel);
    kernel->shared->started = true;
    return err ? err : session_refresh(session);
}

/* Threads were enrolled one by one. A first cut gives them all the same beginning. */
static int begin(struct session *session)
{
    struct run *run = &session->run;
    struct utsname system;
    struct report before;
    int err;

    if (session->meter) {
        err = meter_report(session->meter, &before, &run->start_ts);
        meter_release(session->meter);
    } else {
        err = timeline_snapshot(session->timeline, &run->start_ts);
    }
    uname(&system);
    snprintf(run->kernel, sizeof(run->kernel), "%s", system.release);
    run->cpus = kernel_count_cpus(session->kernel);
    run->cpu_limit = session->kernel->cpu_limit;
    run->has = session->config->want | (session->timeline ? WANT_THREADS : 0);
    run->origin_ts = run->start_ts;
    run->clock = session->config->clock;
    return err;
}

static int launch(struct session *session, struct live *live)
{
    volatile struct shared *shared = session->kernel->shared;
    int err = 0;

    if (session->child) {
        shared->launcher_tid = shared->loader_tid;
        err = child_fork(session->child);
        shared->launcher_tid = 0;
    }
    vec_for_each (probe, &session->config->probes) {
        if (!err && (*probe)->attach)
            err = (*probe)->attach(*probe, live, session->kernel->bpf);
    }
    return err || !session->child ? err : child_release(session->child);
}

int session_open(struct session *session, const struct source_config *config, struct live *live)
{
    session->config = config;

    int err = prepare(session);

    if (!err)
        err = attach(session);
    vec_for_each (probe, &config->probes) {
        if (!err && (*probe)->start)
            err = (*probe)->start(*probe, session->kernel->bpf);
    }
    if (!err)
        err = begin(session);
    return err ? err : launch(session, live);
}

void session_close(struct session *session)
{
    if (session->kernel)
        kernel_detach(session->kernel);
    pump_stop(session->feed.pump);
    child_free(session->child);
    timeline_free(session->timeline);
    meter_free(session->meter);
    vec_for_each (probe, &session->config->probes) {
        if ((*probe)->free)
            (*probe)->free(*probe);
    }
    cgroups_free(&session->feed.cgroups);
    control_close(session->control);
    counters_free(session->counters);
    kernel_close(session->kernel);
}

static void follow_clock(clockid_t clock, i64 *offset)
{
    i64 before = now_ns();
    i64 there = clock_ns(clock);
    i64 after = now_ns();
    i64 measured = there - (before + after) / 2;

    if (llabs(measured - *offset) > CLOCK_STEP_NS + after - before)
        *offset = measured;
}

int session_refresh(struct session *session)
{
    follow_clock(CLOCK_REALTIME, &session->run.realtime_offset_ns);
    follow_clock(CLOCK_BOOTTIME, &session->run.boottime_offset_ns);
    kernel_count_cpus(session->kernel);
    return counters_follow_cpus(session->counters, session->kernel);
}

void session_shed(struct session *session)
{
    pump_shed(session->feed.pump);
    if (session->timeline)
        timeline_shed(session->timeline);
    malloc_trim(0);
}

bool session_targets_gone(struct session *session, int *status)
{
    volatile struct shared *shared = session->kernel->shared;

    *status = 0;
    if (!session->child)
        return shared->ends_with_targets && shared->selected <= 0;
    if (!child_reap(session->child, status))
        return false;
    for (int i = 0; i < LAST_SWITCH_WAITS && shared->selected > 0; i++)
        usleep(LAST_SWITCH_WAIT_US);
    return true;
}

void session_wait(struct session *session, i64 ts)
{
    i64 left = max_i64(ts - now_ns(), 0);
    struct pollfd watched[] = {
        {session->control ? control_fd(session->control) : -1, POLLIN},
        {pump_alarm_fd(session->feed.pump), POLLIN},
        {session->child ? child_fd(session->child) : -1, POLLIN},
        {stop_fd(), POLLIN},
    };
    eventfd_t count;

    ppoll(watched, COUNT_OF(watched), &(struct timespec){left / SECOND, left % SECOND}, NULL);
    if (watched[0].revents)
        control_read(session->control, session->kernel);
    if (watched[1].revents)
        eventfd_read(watched[1].fd, &count);
}
