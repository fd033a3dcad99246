#include "stacks/intake.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/worker.h"
#include "stacks/files.h"
#include "stacks/watch.h"

#define FLUSH_NS (40 * MILLISECOND)
#define UNHURRIED_FLUSH_NS (250 * MILLISECOND)
#define SWEEP_NS (250 * MILLISECOND)
#define PRUNE_NS SECOND
#define TRIM_NS (10 * SECOND)

/* A record is in the ring this soon after its time, which may be from a clock that is a tick old.
 */
#define IN_FLIGHT_NS (12 * MILLISECOND)

/* So many of the largest records fit in the smallest ring beside what else arrives. */
#define SWEEP_STEP 8

struct intake {
    pthread_t thread;
    bool running;
    struct resolver *resolver;
    struct ring_buffer *ring;
    struct bpf_link *sweep;
    volatile bool *sweep_wanted; /* by the switch hook */
    bool unhurried;
    i32 own_pid;
    int bell;
    atomic_bool stopping;
    atomic_bool sweep_asked;
    struct watch watch;
    i64 drain_ts; /* when the present emptying of the ring began */
};

static int take_record(void *context, void *data, size_t size)
{
    struct intake *intake = context;
    const struct stack_record *record = data;

    /* Until its exec, PROGRAM is a copy of tidemark, whose frames are not the user's concern. */
    if (!(record->flags & RECORD_HAS_USER) || record->ppid != intake->own_pid)
        watch_add_record(&intake->watch, record, intake->drain_ts);
    /* Records may come as fast as they go, so stop at those that came after the beginning. */
    return record->ts > intake->drain_ts + IN_FLIGHT_NS ? -EAGAIN : 0;
}

static void drain(struct intake *intake)
{
    intake->drain_ts = now_ns();
    ring_buffer__consume(intake->ring);
}

static void sweep(struct intake *intake)
{
    int fd = intake->sweep ? bpf_iter_create(bpf_link__fd(intake->sweep)) : -1;
    char sent[SWEEP_STEP];
    ssize_t count;

    *intake->sweep_wanted = false;
    if (fd < 0)
        return;
    do {
        drain(intake);
        count = read(fd, sent, sizeof(sent));
    } while (count > 0 || (count < 0 && errno == EAGAIN));
    close(fd);
}

static bool is_due(i64 *last, i64 period, i64 now)
{
    if (now - *last < period)
        return false;
    *last = now;
    return true;
}

static void wait_for_work(struct intake *intake, i64 ns)
{
    struct pollfd fds[] = {{ring_buffer__epoll_fd(intake->ring), POLLIN}, {intake->bell, POLLIN}};
    eventfd_t rings;

    if (poll(fds, COUNT_OF(fds), (int)(max_i64(ns, 0) / MILLISECOND) + 1) > 0 && fds[1].revents)
        eventfd_read(intake->bell, &rings);
}

/* Each flush wakes two threads, which costs more than the samples of 40 ms do. */
static i64 flush_period(const struct intake *intake, i64 now)
{
    return intake->unhurried && now - intake->watch.hurried_ts > UNHURRIED_FLUSH_NS
               ? UNHURRIED_FLUSH_NS
               : FLUSH_NS;
}

static void *take_in(void *context)
{
    struct intake *intake = context;
    i64 flushed = now_ns();
    i64 swept = flushed;
    i64 pruned = flushed;
    i64 trimmed = flushed;

    /* A process may be about to end, however busy the CPUs are. Without the right, do without. */
    worker_run_first();
    while (!intake->stopping) {
        i64 now = now_ns();

        if (atomic_exchange(&intake->sweep_asked, false) ||
            (*intake->sweep_wanted && is_due(&swept, SWEEP_NS, now)))
            sweep(intake);
        drain(intake);
        if (is_due(&pruned, PRUNE_NS, now))
            watch_prune(&intake->watch);
        if (is_due(&trimmed, TRIM_NS, now))
            resolver_trim(intake->resolver);
        if (is_due(&flushed, flush_period(intake, now), now))
            resolver_flush(intake->resolver, intake->drain_ts - IN_FLIGHT_NS);
        wait_for_work(intake, flushed + flush_period(intake, now) - now_ns());
    }
    sweep(intake);
    drain(intake);
    return NULL;
}

struct intake *intake_start(struct resolver *resolver, int ring_fd, struct bpf_link *sweep_link,
                            volatile bool *sweep_wanted, bool unhurried)
{
    struct intake *intake = xcalloc(1, sizeof(*intake));

    intake->resolver = intake->watch.resolver = resolver;
    intake->sweep = sweep_link;
    intake->sweep_wanted = sweep_wanted;
    intake->unhurried = unhurried;
    intake->own_pid = getpid();
    intake->bell = eventfd(0, EFD_CLOEXEC);
    intake->ring = ring_buffer__new(ring_fd, take_record, intake, NULL);
    if (!intake->ring || intake->bell < 0) {
        log_note("cannot read the ring of stacks: %s; raise the limits on files and memory",
                 strerror(errno));
    } else {
        sweep(intake);
        intake->running = !worker_start(&intake->thread, "tidemark-intake", take_in, intake);
    }
    if (intake->running)
        return intake;
    intake_stop(intake);
    return NULL;
}

void intake_sweep(struct intake *intake)
{
    if (!atomic_exchange(&intake->sweep_asked, true))
        eventfd_write(intake->bell, 1);
}

void intake_stop(struct intake *intake)
{
    if (!intake)
        return;
    if (intake->running) {
        intake->stopping = true;
        eventfd_write(intake->bell, 1);
        pthread_join(intake->thread, NULL);
    }
    watch_free(&intake->watch);
    ring_buffer__free(intake->ring);
    handle_close(intake->bell);
    free(intake);
}
