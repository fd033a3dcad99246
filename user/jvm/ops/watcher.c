#include "jvm/ops/watcher.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/worker.h"
#include "jvm/ops/span_search.h"
#include "op_messages.h"
#include "tidemark.skel.h"

/* A process that keeps making code, as a JIT does, is searched this often, after a burst. */
#define SEARCH_PERIOD_NS (100 * MILLISECOND)
#define SEARCH_BURST 200

/*
 * While the kernel removes a probe it can add none, and one JVM often follows another. So the
 * probes of processes that have ended wait for a lull, unless many do.
 */
#define LULL_NS SECOND
#define MAX_ENDED 16

struct process {
    struct target target;
    i64 paid_ts; /* when the periods of its searches so far will have passed */
    bool listed; /* among those that are due */
};

struct order {
    i32 pid;
    i64 ts;
    enum arrival arrival;
    enum {
        ORDER_ADD,
        ORDER_REMOVE,
        ORDER_ENDED
    } what;
};

typedef VEC(struct order) order_list;

struct watcher {
    /* The thread's alone, once it runs. */
    struct tidemark_bpf *bpf;
    bool children_stay_selected;
    struct site_context context;
    struct map processes;
    VEC(i32) due; /* for a search */
    VEC(struct process *) ended;
    i64 lull_at;
    struct ring_buffer *hints;
    u64 hint_losses;
    i64 hints_read_ts;
    bool refused;

    pthread_t thread;
    bool running;
    int wake_fd;
    int warm_fd;

    pthread_mutex_t lock;
    pthread_cond_t settling;
    order_list orders;
    bool stopping;
    bool settled;
    struct watcher_findings findings;
    struct unobserved unobserved;
};

struct watcher *watcher_new(struct tidemark_bpf *bpf, const span_list *spans,
                            bool children_stay_selected)
{
    struct watcher *watcher = xcalloc(1, sizeof(*watcher));

    watcher->bpf = bpf;
    watcher->children_stay_selected = children_stay_selected;
    watcher->context = (struct site_context){jvm_files_new(bpf), span_files_new(bpf, spans), spans};
    watcher->hints_read_ts = now_ns();
    watcher->warm_fd = spans->count ? links_warm_up() : -1;
    watcher->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_mutex_init(&watcher->lock, NULL);
    pthread_cond_init(&watcher->settling, NULL);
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
        process->target.links.may_be_quick = watcher->children_stay_selected;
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

/* Follows all news of a process. */
static void review(struct watcher *watcher, struct process *process)
{
    check_refusal(watcher, &process->target.links);
    if (process->target.changed_ts && !process->listed) {
        *vec_add(&watcher->due) = process->target.links.pid;
        process->listed = true;
    }
}

static void expect_jvm(struct watcher *watcher, struct target *target)
{
    char *launcher = target_program(target);

    if (launcher)
        target_expect_jvm(&watcher->context, target, launcher);
    free(launcher);
}

static int on_hint(void *data, void *bytes, size_t size)
{
    struct watcher *watcher = data;
    struct site_context *context = &watcher->context;
    const struct op_hint *hint = bytes;
    bool known = map_get(&watcher->processes, hint->pid);

    /* Of one that was selected in mid-life, an order will say since when. */
    if (hint->pid <= 0 || (!known && hint->hint == HINT_CODE))
        return 0;

    struct process *process = process_of(watcher, hint->pid);
    const struct process *parent = map_get(&watcher->processes, hint->parent);
    struct target *target = &process->target;

    if (hint->hint == HINT_FORK)
        span_search_on_fork(context, target, parent ? &parent->target : NULL, hint->ts);
    else if (hint->hint == HINT_EXEC || hint->hint == HINT_JAVA)
        span_search_on_exec(context, target, hint->ts);
    else if (hint->hint == HINT_CODE || !known)
        span_search_on_code(context, target, hint->ts);
    target->image = (struct image){.start_stack = hint->start_stack, .end_code = hint->end_code};
    if (hint->hint == HINT_JAVA)
        expect_jvm(watcher, target);
    else if (hint->hint == HINT_JVM && !target_find_jvm(context, target, true))
        target->links.error = EACCES;
    if (hint->hint != HINT_CODE)
        watcher->lull_at = now_ns() + LULL_NS;
    review(watcher, process);
    return 0;
}

/* A hint that was lost may have been of any process's exec. */
static void read_hints(struct watcher *watcher)
{
    i64 began = now_ns();

    ring_buffer__consume(watcher->hints);

    u64 losses = __atomic_load_n(&watcher->bpf->bss->hint_losses, __ATOMIC_RELAXED);

    if (losses != watcher->hint_losses && watcher->context.spans->count) {
        unobserved_add(&watcher->context.unobserved,
                       (struct unobserved){watcher->hints_read_ts, now_ns()});
        map_for_each (entry, &watcher->processes) {
            struct process *process = entry->value;

            span_search_on_exec(&watcher->context, &process->target, now_ns());
            process->target.image = (struct image){0};
            review(watcher, process);
        }
    }
    watcher->hint_losses = losses;
    watcher->hints_read_ts = began;
}

static void add(struct watcher *watcher, const struct order *order)
{
    struct site_context *context = &watcher->context;
    bool known = map_get(&watcher->processes, order->pid);
    struct process *process = process_of(watcher, order->pid);
    struct target *target = &process->target;

    if (order->arrival != ARRIVAL_BORN && !target_find_jvm(context, target, false) &&
        order->arrival == ARRIVAL_JVM)
        target->links.error = EACCES;
    if (!known && order->ts) {
        span_search_on_code(context, target, order->ts);
    } else if (!order->ts && context->spans->count) {
        span_search(context, target);
        span_search_ahead(context, target, NULL);
    }
    review(watcher, process);
}

static void drop(struct watcher *watcher, const struct order *order)
{
    struct process *process = map_remove(&watcher->processes, order->pid);

    if (!process)
        return;
    span_search_end(&watcher->context, &process->target, order->ts);
    watcher->lull_at = now_ns() + LULL_NS;
    if (order->what == ORDER_ENDED && links_are_slow(&process->target.links))
        *vec_add(&watcher->ended) = process;
    else
        free_process(process);
}

/* Returns when the next search is due, or 0. */
static i64 search_due(struct watcher *watcher)
{
    size_t left = 0;
    i64 next = 0;

    vec_for_each (pid, &watcher->due) {
        struct process *process = map_get(&watcher->processes, *pid);

        if (!process || !process->listed)
            continue;

        i64 allowed_ts = process->paid_ts - SEARCH_BURST * SEARCH_PERIOD_NS;

        if (allowed_ts > now_ns()) {
            watcher->due.items[left++] = *pid;
            next = next ? min_i64(next, allowed_ts) : allowed_ts;
            continue;
        }
        process->listed = false;
        process->paid_ts = max_i64(process->paid_ts, now_ns()) + SEARCH_PERIOD_NS;
        span_search(&watcher->context, &process->target);
        check_refusal(watcher, &process->target.links);
    }
    watcher->due.count = left;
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
    /* A hint may be later than an order, but one that is earlier must not undo a removal. */
    read_hints(watcher);
    vec_for_each (order, &orders) {
        if (order->what == ORDER_ADD)
            add(watcher, order);
        else
            drop(watcher, order);
    }
    vec_free(&orders);
    return !stopping;
}

static void publish(struct watcher *watcher, bool settled)
{
    struct site_context *context = &watcher->context;

    pthread_mutex_lock(&watcher->lock);
    watcher->findings = (struct watcher_findings){context->jvms + context->bare_jvms,
                                                  context->points_found, watcher->refused};
    unobserved_add(&watcher->unobserved, context->unobserved);
    context->unobserved = (struct unobserved){0};
    watcher->settled = settled;
    pthread_cond_signal(&watcher->settling);
    pthread_mutex_unlock(&watcher->lock);
}

static void remove_probes(struct watcher *watcher)
{
    struct links all = {0};

    vec_for_each (process, &watcher->ended)
        links_move(&all, &(*process)->target.links);
    map_for_each (entry, &watcher->processes)
        links_move(&all, &((struct process *)entry->value)->target.links);
    links_remove(&all);
}

static void *watch(void *context)
{
    struct watcher *watcher = context;
    struct pollfd ready[] = {{watcher->wake_fd, POLLIN},
                             {ring_buffer__epoll_fd(watcher->hints), POLLIN}};
    eventfd_t count;

    if (watcher->context.spans->count)
        worker_run_first();
    while (take_orders(watcher)) {
        i64 next = search_due(watcher);

        publish(watcher, false);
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
    map_for_each (entry, &watcher->processes)
        span_search_end(&watcher->context, &((struct process *)entry->value)->target, now_ns());
    publish(watcher, true);
    remove_probes(watcher);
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
        span_search_ahead(&watcher->context, target, path);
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

void watcher_add(struct watcher *watcher, i32 pid, i64 ts, enum arrival arrival)
{
    give_order(watcher, (struct order){pid, ts, arrival, ORDER_ADD});
}

void watcher_remove(struct watcher *watcher, i32 pid, i64 ts, bool ended)
{
    give_order(watcher, (struct order){pid, ts, .what = ended ? ORDER_ENDED : ORDER_REMOVE});
}

int watcher_start(struct watcher *watcher)
{
    watcher->hints =
        ring_buffer__new(bpf_map__fd(watcher->bpf->maps.op_hints), on_hint, watcher, NULL);
    if (!watcher->hints || watcher->wake_fd < 0)
        return fail("cannot watch for new processes: %m");
    take_orders(watcher);
    search_due(watcher);
    publish(watcher, false);
    watcher->running = !worker_start(&watcher->thread, "tidemark-probes", watch, watcher);
    return watcher->running ? 0 : FAILED;
}

void watcher_stop(struct watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);
    watcher->stopping = true;
    eventfd_write(watcher->wake_fd, 1);
    while (watcher->running && !watcher->settled)
        pthread_cond_wait(&watcher->settling, &watcher->lock);
    pthread_mutex_unlock(&watcher->lock);
}

struct unobserved watcher_take_unobserved(struct watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);

    struct unobserved stretch = watcher->unobserved;

    watcher->unobserved = (struct unobserved){0};
    pthread_mutex_unlock(&watcher->lock);
    return stretch;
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
    if (watcher->running)
        pthread_join(watcher->thread, NULL);
    vec_for_each (process, &watcher->ended)
        free_process(*process);
    vec_free(&watcher->ended);
    vec_free(&watcher->due);
    vec_free(&watcher->orders);
    map_free(&watcher->processes, free_process);
    jvm_files_free(watcher->context.jvm_files);
    span_files_free(watcher->context.span_files);
    ring_buffer__free(watcher->hints);
    close(watcher->wake_fd);
    if (watcher->warm_fd >= 0)
        close(watcher->warm_fd);
    free(watcher);
}
