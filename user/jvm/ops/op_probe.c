#include "jvm/ops/op_probe.h"

#include <limits.h>

#include "jvm/ops/pairing.h"
#include "jvm/ops/quick_link.h"
#include "jvm/ops/roles.h"
#include "jvm/ops/watcher.h"
#include "live/probe.h"
#include "tidemark.skel.h"

/* A JVM can be throttled for a whole period between the end of a pause and the news of it. */
#define HOLD_NS (150 * MILLISECOND)

/* libbpf takes one for each USDT probe on each JVM, and its own default is 256. */
#define MAX_USDT_SPECS 4096

struct process {
    i64 threads; /* that are selected */
};

struct op_probe {
    struct probe probe;
    const struct source_config *config;
    const span_list *spans;
    bool required;

    struct live *live;
    struct tidemark_bpf *bpf;
    struct bpf_link *hints[4];
    struct watcher *watcher;
    struct pairing *pairing;
    struct map processes; /* by pid */
    struct map counted;   /* by thread id: its process */
    i32 last_listed;
    u64 losses;
    i64 caught_up;
    bool finished;
};

static int configure(struct probe *probe, struct tidemark_bpf *bpf)
{
    struct op_probe *self = (struct op_probe *)probe;
    int err = bpf_enable(
        bpf, "list_selected hint_exec hint_rename op_hints code_sizes jvm_layouts on_safepoint "
             "on_safepoint_edge on_collection_edge on_safepoint_probe "
             "on_vm_operation on_pool_probe __bpf_usdt_specs "
             "__bpf_usdt_ip_to_spec_id");

    bpf->rodata->hint_every_program = self->spans->count;
    bpf_map__set_max_entries(bpf_object__find_map_by_name(bpf->obj, "__bpf_usdt_specs"),
                             MAX_USDT_SPECS);
    if (!self->spans->count)
        bpf_map__set_max_entries(bpf->maps.code_sizes, 1);
    if (err || !self->spans->count)
        return err;
    quick_link_prepare(bpf->progs.on_span_quick);
    return bpf_enable(bpf, "hint_fork hint_code on_span on_span_quick");
}

static void inject_op(void *context, i64 ts, u64 thread, const struct op *op)
{
    struct op_probe *self = context;
    struct op *copy = op_copy(op);

    live_inject(self->live, &(struct event){EVENT_OP, -1, ts, .op = copy}, thread, copy);
}

static void inject_loss(struct op_probe *self, const char *what, i64 ts, i64 count, i64 dur_ns)
{
    live_inject(self->live, &(struct event){EVENT_LOST, -1, ts, .lost = {what, count, dur_ns}}, 0,
                NULL);
}

static void inject_missed(void *context, i64 ts, i64 count)
{
    inject_loss(context, "operations", ts, count, UNMEASURED);
}

/*
 * In a whole system, a JVM is known by its VM thread. With a filter, that may be left out while
 * threads that it stops are selected, so each process is looked into.
 */
static bool is_worth_a_look(const struct op_probe *self, const char *comm, bool first)
{
    const struct selection *selection = &self->config->selection;

    if (!strcmp(comm, VM_THREAD))
        return true;
    return first && (self->spans->count || selection->tids.count || selection->comms.count ||
                     selection_excludes_some(selection) || self->config->control);
}

static enum arrival arrival_of(const char *comm)
{
    return strcmp(comm, VM_THREAD) ? ARRIVAL_SEEN : ARRIVAL_JVM;
}

static void leave(struct op_probe *self, const struct identity *who, i64 ts, bool ended)
{
    struct process *process = map_remove(&self->counted, who->id);

    if (!process || --process->threads)
        return;
    free(map_remove(&self->processes, who->pid));
    watcher_remove(self->watcher, who->pid, ts, ended);
}

/* The hints tell of a process that is born, and PROGRAM is still tidemark before its exec. */
static void enter(struct op_probe *self, const struct identity *who, i64 ts, bool born)
{
    if (!who->selected || who->pid == NO_ID) {
        leave(self, who, ts, false);
        return;
    }

    struct process *process = map_get(&self->processes, who->pid);
    bool first = !process;

    if (first) {
        process = xcalloc(1, sizeof(*process));
        map_put(&self->processes, who->pid, process);
    }
    if (!map_get(&self->counted, who->id)) {
        map_put(&self->counted, who->id, process);
        process->threads++;
    }
    if (!born && is_worth_a_look(self, who->comm, first))
        watcher_add(self->watcher, who->pid, ts, arrival_of(who->comm));
    else if (first && self->spans->count)
        watcher_add(self->watcher, who->pid, ts, ARRIVAL_BORN);
}

static void observe(struct probe *probe, const struct event *event)
{
    struct op_probe *self = (struct op_probe *)probe;

    if (event->type < EVENT_PRESENT || event->type > EVENT_EXIT || self->finished)
        return;

    const struct identity *who = &event->thread->who;

    if (event->type == EVENT_EXIT) {
        pairing_forget(self->pairing, who->tid, event->ts);
        leave(self, who, event->ts, true);
    } else if (event->type == EVENT_CHANGE || event->type == EVENT_EXEC) {
        enter(self, event->next, event->ts, false);
    } else if (!map_get(&self->counted, who->id)) {
        enter(self, who, event->ts,
              event->type == EVENT_FORK || who->pid == live_program_pid(self->live));
    }
}

/* Says which span has a point that no process has. */
static bool spans_found(struct op_probe *self)
{
    u64 points = watcher_findings(self->watcher).points;

    for (u64 cookie = 0; cookie < span_point_count(self->spans); cookie++) {
        const struct span *span = &self->spans->items[cookie / 2];
        const struct span_point *point = span_point_at(self->spans, cookie);

        if (points >> cookie & 1)
            continue;
        log_note("--span %s: no selected process has the %s '%s'%s%s: nm lists a file's functions, "
                 "and readelf -n its probes",
                 span->name, point->provider ? "probe" : "function", point->name,
                 point->file ? " in " : "", point->file ? point->file : "");
        return false;
    }
    return true;
}

/* Whether the processes that are selected now are all that ever will be. */
static bool selection_is_closed(const struct source_config *config)
{
    const struct selection *selection = &config->selection;

    return !config->program && !config->control && !selection->children &&
           !selection->comms.count && !selection->cgroups.count && !selection->uids.count;
}

static bool children_stay_selected(const struct source_config *config)
{
    const struct selection *selection = &config->selection;

    return !config->control && !selection_excludes_some(selection) && !selection->tids.count &&
           (!selection->pids.count || selection->children);
}

static int attach_hints(struct op_probe *self)
{
    struct bpf_program *programs[] = {self->bpf->progs.hint_exec, self->bpf->progs.hint_rename,
                                      self->bpf->progs.hint_fork, self->bpf->progs.hint_code};

    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        if (bpf_program__autoload(programs[i]) &&
            !(self->hints[i] = bpf_program__attach(programs[i])))
            return fail("cannot attach %s: %m", bpf_program__name(programs[i]));
    }
    return 0;
}

static void add_listed(void *context, const void *record)
{
    struct op_probe *self = context;
    const struct op_thread *thread = record;

    if (thread->pid > 0 && thread->pid != live_program_pid(self->live) &&
        is_worth_a_look(self, thread->comm, thread->pid != self->last_listed))
        watcher_add(self->watcher, thread->pid, 0, arrival_of(thread->comm));
    self->last_listed = thread->pid;
}

static int add_selected(struct op_probe *self)
{
    struct bpf_link *link = bpf_program__attach_iter(self->bpf->progs.list_selected, NULL);

    if (!link)
        return fail("cannot list the selected threads: %m");

    int err = bpf_iterate(link, sizeof(struct op_thread), add_listed, self);

    bpf_link__destroy(link);
    return err;
}

static int attach(struct probe *probe, struct live *live, struct tidemark_bpf *bpf)
{
    struct op_probe *self = (struct op_probe *)probe;

    i32 program = live_program_pid(live);

    self->live = live;
    self->bpf = bpf;
    self->watcher = watcher_new(bpf, self->spans, children_stay_selected(self->config));
    self->pairing =
        pairing_new(self->spans, (struct pairing_output){inject_op, inject_missed, self});
    if (attach_hints(self))
        return FAILED;
    if (program)
        watcher_expect(self->watcher, program, self->config->program[0]);
    if (add_selected(self) || watcher_start(self->watcher) ||
        (self->required && watcher_findings(self->watcher).refused))
        return FAILED;
    return selection_is_closed(self->config) && !spans_found(self) ? FAILED : 0;
}

static void message(struct probe *probe, const void *bytes, size_t size)
{
    pairing_add(((struct op_probe *)probe)->pairing, bytes);
}

/* The timeline has not passed the last catching up, and ends at `limit`. */
static void report_unobserved(struct op_probe *self, i64 limit)
{
    struct unobserved stretch = watcher_take_unobserved(self->watcher);
    i64 ts = min_i64(max_i64(stretch.to, self->caught_up), limit);

    if (stretch.to && stretch.from < ts)
        inject_loss(self, "spans", ts, UNMEASURED, ts - stretch.from);
}

static i64 catch_up(struct probe *probe, i64 ts)
{
    struct op_probe *self = (struct op_probe *)probe;
    u64 losses = __atomic_load_n(&self->bpf->bss->op_losses, __ATOMIC_RELAXED);

    report_unobserved(self, self->finished ? ts : LLONG_MAX);
    if (losses != self->losses)
        inject_loss(self, "probe hits", ts, (i64)(losses - self->losses),
                    self->caught_up ? ts - self->caught_up : UNMEASURED);
    self->losses = losses;
    self->caught_up = ts;
    return watcher_findings(self->watcher).jvms ? ts - HOLD_NS : ts;
}

static void finish(struct probe *probe, i64 ts)
{
    struct op_probe *self = (struct op_probe *)probe;
    i64 unfinished = pairing_unfinished(self->pairing);

    self->finished = true;
    watcher_stop(self->watcher);
    catch_up(probe, ts);
    if (watcher_findings(self->watcher).refused)
        return;
    if (spans_found(self) && unfinished)
        log_note("%lld of the spans that began had not ended, and %s left out", unfinished,
                 unfinished == 1 ? "is" : "are");
    if (self->required && !self->spans->count && !watcher_findings(self->watcher).jvms)
        log_note("there was no HotSpot JVM among the selected processes: for OpenJ9, add --gc-log");
}

static void free_probe(struct probe *probe)
{
    struct op_probe *self = (struct op_probe *)probe;

    for (size_t i = 0; i < COUNT_OF(self->hints); i++)
        bpf_link__destroy(self->hints[i]);
    watcher_free(self->watcher);
    pairing_free(self->pairing);
    map_free(&self->counted, NULL);
    map_free(&self->processes, free);
    free(self);
}

void op_probe_add(struct source_config *config, const span_list *spans, bool required)
{
    struct op_probe *self = xcalloc(1, sizeof(*self));

    self->probe = (struct probe){
        .messages = 1ULL << MESSAGE_OPS,
        .configure = configure,
        .attach = attach,
        .message = message,
        .catch_up = catch_up,
        .observe = observe,
        .finish = finish,
        .free = free_probe,
    };
    self->config = config;
    self->spans = spans;
    self->required = required;
    config->want |= WANT_OPS | WANT_THREADS;
    *vec_add(&config->probes) = &self->probe;
}
