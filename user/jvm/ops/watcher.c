#include "jvm/ops/watcher.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/worker.h"
#include "jvm/ops/target.h"
#include "op_messages.h"
#include "tidemark.skel.h"

/* A span may be in a library that is yet to be loaded. The searches grow rarer up to this. */
#define FIRST_RETRY_NS MILLISECOND
#define LAST_RETRY_NS SECOND

/*
 * While the kernel removes a probe it can add none, and one JVM often follows another. So the
 * probes of processes that have ended wait for a lull, unless many do.
 */
#define LULL_NS SECOND
#define MAX_ENDED 16

struct process {
    struct target target;
    i64 retry_ns;
    i64 retry_at; /* 0: nothing is missing */
};

struct order {
    i32 pid;
    enum {
        ORDER_ADD,
        ORDER_ADD_JVM,
        ORDER_REMOVE,
        ORDER_ENDED
    } what;
};

typedef VEC(struct order) order_list;

struct watcher {
    /* The thread's alone, once it runs. */
    struct site_context context;
    struct map processes;
    VEC(struct process *) ended;
    i64 lull_at;
    struct ring_buffer *hints;
    bool refused;

    pthread_t thread;
    bool running;
    int wake_fd;

    pthread_mutex_t lock;
    order_list orders;
    bool stopping;
    struct watcher_findings findings;
};

struct watcher *watcher_new(struct tidemark_bpf *bpf, const span_list *spans)
{
    struct watcher *watcher = xcalloc(1, sizeof(*watcher));

    watcher->context = (struct site_context){bpf, jvm_files_new(bpf), spans};
    watcher->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_mutex_init(&watcher->lock, NULL);
    return watcher;
}

static void free_process(void *value)
{
    struct process *process = value;

    target_clear(&process->target);
    free(process);
}

static struct process *process_of(struct watcher *watcher, i32 pid)
{
    struct process *process = map_get(&watcher->processes, pid);

    if (!process) {
        process = xcalloc(1, sizeof(*process));
        process->target.links.pid = pid;
        map_put(&watcher->processes, pid, process);
    }
    return process;
}

static void check_refusal(struct watcher *watcher, struct links *links)
{
    int error = links->error;

    links->error = 0;
    if (!error || error == ESRCH || watcher->refused)
        return;
    watcher->refused = true;
    log_note(
        "cannot put probes on process %d (%s), so its operations are missing: %s", links->pid,
        strerror(error),
        error == EACCES || error == EPERM
            ? "run as root, or add CAP_SYS_ADMIN and, for another user's process, CAP_SYS_PTRACE"
            : "--verbose says more");
}

static void find_spans(struct watcher *watcher, struct process *process)
{
    target_find_spans(&watcher->context, &process->target, NULL);
    process->retry_ns = clamp_i64(process->retry_ns * 2, FIRST_RETRY_NS, LAST_RETRY_NS);
    process->retry_at =
        target_lacks_spans(&watcher->context, &process->target) ? now_ns() + process->retry_ns : 0;
    check_refusal(watcher, &process->target.links);
}

static void expect_jvm(struct watcher *watcher, struct target *target)
{
    char *link = xasprintf("/proc/%d/exe", target->links.pid);
    char launcher[PATH_MAX] = "";

    if (readlink(link, launcher, sizeof(launcher) - 1) > 0) {
        char *path = xasprintf("/proc/%d/root%s", target->links.pid, launcher);

        target_expect_jvm(&watcher->context, target, path);
        free(path);
    }
    free(link);
}

static int on_hint(void *context, void *data, size_t size)
{
    struct watcher *watcher = context;
    const struct op_hint *hint = data;

    if (hint->pid <= 0)
        return 0;

    struct process *process = process_of(watcher, hint->pid);

    if (hint->hint != HINT_JVM)
        target_exec(&process->target);
    else if (!target_find_jvm(&watcher->context, &process->target, true))
        process->target.links.error = EACCES;
    if (hint->hint == HINT_JAVA)
        expect_jvm(watcher, &process->target);
    process->retry_ns = 0;
    watcher->lull_at = now_ns() + LULL_NS;
    find_spans(watcher, process);
    return 0;
}

static void obey(struct watcher *watcher, const struct order *order)
{
    struct process *process;

    if (order->what <= ORDER_ADD_JVM) {
        process = process_of(watcher, order->pid);
        if (!target_find_jvm(&watcher->context, &process->target, false) &&
            order->what == ORDER_ADD_JVM)
            process->target.links.error = EACCES;
        find_spans(watcher, process);
    } else if ((process = map_remove(&watcher->processes, order->pid))) {
        watcher->lull_at = now_ns() + LULL_NS;
        if (order->what == ORDER_ENDED && process->target.links.all.count)
            *vec_add(&watcher->ended) = process;
        else
            free_process(process);
    }
}

/* Returns when the next search is due, or 0. */
static i64 retry(struct watcher *watcher)
{
    i64 next = 0;

    if (!watcher->context.spans->count)
        return 0;
    map_for_each (entry, &watcher->processes) {
        struct process *process = entry->value;

        if (process->retry_at && process->retry_at <= now_ns())
            find_spans(watcher, process);
        if (process->retry_at && (!next || process->retry_at < next))
            next = process->retry_at;
    }
    return next;
}

/* Returns false when it is time to stop. */
static bool take_orders(struct watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);

    order_list orders = watcher->orders;
    bool stopping = watcher->stopping;

    watcher->orders = (order_list){0};
    pthread_mutex_unlock(&watcher->lock);
    vec_for_each (order, &orders) {
        /* A hint may be later than the order, but one that is earlier must not undo a removal. */
        ring_buffer__consume(watcher->hints);
        if (!stopping)
            obey(watcher, order);
    }
    vec_free(&orders);
    ring_buffer__consume(watcher->hints);

    pthread_mutex_lock(&watcher->lock);
    watcher->findings =
        (struct watcher_findings){watcher->context.jvms + watcher->context.bare_jvms,
                                  watcher->context.points_found, watcher->refused};
    pthread_mutex_unlock(&watcher->lock);
    return !stopping;
}

static void *watch(void *context)
{
    struct watcher *watcher = context;
    struct pollfd ready[] = {{watcher->wake_fd, POLLIN},
                             {ring_buffer__epoll_fd(watcher->hints), POLLIN}};
    eventfd_t count;

    while (take_orders(watcher)) {
        i64 next = retry(watcher);

        if (watcher->ended.count > (now_ns() < watcher->lull_at ? MAX_ENDED : 0)) {
            free_process(watcher->ended.items[--watcher->ended.count]);
            continue;
        }
        if (watcher->ended.count && (!next || watcher->lull_at < next))
            next = watcher->lull_at;
        poll(ready, COUNT_OF(ready),
             next ? (int)(max_i64(next - now_ns(), 0) / MILLISECOND + 1) : -1);
        eventfd_read(watcher->wake_fd, &count);
    }
    return NULL;
}

/* Where execvp() will find a program, with links followed; allocated, or NULL. */
static char *locate(const char *program)
{
    const char *folders = getenv("PATH");
    char *found = NULL;

    if (strchr(program, '/') || !folders)
        return realpath(program, NULL);
    for (const char *end = folders; !found && *end; folders = end + 1) {
        end = strchrnul(folders, ':');

        char *path = xasprintf("%.*s/%s", (int)(end - folders), folders, program);

        if (!access(path, X_OK))
            found = realpath(path, NULL);
        free(path);
    }
    return found;
}

void watcher_expect(struct watcher *watcher, i32 pid, const char *program)
{
    struct target *target = &process_of(watcher, pid)->target;
    char *path = locate(program);

    if (path && !strcmp(strrchr(path, '/'), "/java"))
        target_expect_jvm(&watcher->context, target, path);
    if (path)
        target_find_spans(&watcher->context, target, path);
    check_refusal(watcher, &target->links);
    free(path);
}

static void give_order(struct watcher *watcher, struct order order)
{
    pthread_mutex_lock(&watcher->lock);
    *vec_add(&watcher->orders) = order;
    pthread_mutex_unlock(&watcher->lock);
    eventfd_write(watcher->wake_fd, 1);
}

void watcher_add(struct watcher *watcher, i32 pid, bool is_jvm)
{
    give_order(watcher, (struct order){pid, is_jvm ? ORDER_ADD_JVM : ORDER_ADD});
}

void watcher_remove(struct watcher *watcher, i32 pid, bool ended)
{
    give_order(watcher, (struct order){pid, ended ? ORDER_ENDED : ORDER_REMOVE});
}

int watcher_start(struct watcher *watcher)
{
    watcher->hints =
        ring_buffer__new(bpf_map__fd(watcher->context.bpf->maps.op_hints), on_hint, watcher, NULL);
    if (!watcher->hints || watcher->wake_fd < 0)
        return fail("cannot watch for new processes: %m");
    take_orders(watcher);
    watcher->running = !worker_start(&watcher->thread, "tidemark-probes", watch, watcher);
    return watcher->running ? 0 : FAILED;
}

void watcher_stop(struct watcher *watcher)
{
    if (!watcher->running)
        return;
    pthread_mutex_lock(&watcher->lock);
    watcher->stopping = true;
    pthread_mutex_unlock(&watcher->lock);
    eventfd_write(watcher->wake_fd, 1);
    pthread_join(watcher->thread, NULL);
    watcher->running = false;
}

struct watcher_findings watcher_findings(struct watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);

    struct watcher_findings findings = watcher->findings;

    pthread_mutex_unlock(&watcher->lock);
    return findings;
}

void watcher_free(struct watcher *watcher)
{
    if (!watcher)
        return;
    watcher_stop(watcher);
    vec_for_each (process, &watcher->ended)
        free_process(*process);
    vec_free(&watcher->ended);
    vec_free(&watcher->orders);
    map_free(&watcher->processes, free_process);
    jvm_files_free(watcher->context.jvm_files);
    ring_buffer__free(watcher->hints);
    close(watcher->wake_fd);
    free(watcher);
}
