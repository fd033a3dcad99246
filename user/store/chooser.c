#include "store/chooser.h"

#include <string.h>

#include "records/glob.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

struct process {
    i32 ppid;
    u32 threads;
    bool matched;  /* a filter has included one of its threads */
    bool resolved; /* `descends` is known */
    bool descends;
    bool selected;
};

typedef VEC(struct glob) glob_list;

struct chooser {
    const struct selection *selection;
    /* Sets of ids. */
    struct map pids;
    struct map tids;
    struct map uids;
    struct map exclude_pids;
    struct map exclude_tids;
    glob_list comms;
    glob_list exclude_comms;
    text_list cgroups; /* with no slash at either end */
    struct map processes;
    VEC(struct process *) ancestors;
    bool any_included;
    bool any_selected;
    i32 worker_tid; /* a thread that was given as a process, and its process */
    i32 worker_pid;
};

static void fill_set(struct map *set, const id_list *ids)
{
    vec_for_each (id, ids)
        map_put(set, (u32)*id, set);
}

static int compile_globs(glob_list *globs, const text_list *patterns)
{
    vec_for_each (pattern, patterns)
        if (glob_compile(vec_add(globs), *pattern))
            return BAD_USAGE;
    return 0;
}

static void add_cgroup(struct chooser *chooser, const char *path)
{
    char *copy = xstrdup(path + strspn(path, "/"));

    for (size_t length = strlen(copy); length && copy[length - 1] == '/'; length--)
        copy[length - 1] = '\0';
    *vec_add(&chooser->cgroups) = copy;
}

/*
 * The recorded host's mounts are not at hand, so a path below the usual one is taken by its look.
 */
static void add_cgroup_as_typed(struct chooser *chooser, const char *path)
{
    static const char *const hierarchies[] = {"/unified", "/cpu", "/cpu,cpuacct", "/systemd"};
    size_t length = strlen(CGROUP_MOUNT);

    if (strncmp(path, CGROUP_MOUNT, length) == 0 && (!path[length] || path[length] == '/')) {
        path += length;
        for (size_t i = 0; i < COUNT_OF(hierarchies); i++) {
            length = strlen(hierarchies[i]);
            if (strncmp(path, hierarchies[i], length) == 0 &&
                (!path[length] || path[length] == '/'))
                add_cgroup(chooser, path + length);
        }
    }
    add_cgroup(chooser, path);
}

int chooser_new(struct chooser **result, const struct selection *selection)
{
    struct chooser *chooser = xcalloc(1, sizeof(*chooser));

    chooser->selection = selection;
    fill_set(&chooser->pids, &selection->pids);
    fill_set(&chooser->tids, &selection->tids);
    fill_set(&chooser->uids, &selection->uids);
    fill_set(&chooser->exclude_pids, &selection->exclude_pids);
    fill_set(&chooser->exclude_tids, &selection->exclude_tids);
    vec_for_each (path, &selection->cgroups)
        add_cgroup_as_typed(chooser, *path);
    if (compile_globs(&chooser->comms, &selection->comms) ||
        compile_globs(&chooser->exclude_comms, &selection->exclude_comms)) {
        chooser_free(chooser);
        return BAD_USAGE;
    }
    *result = chooser;
    return 0;
}

void chooser_free(struct chooser *chooser)
{
    if (!chooser)
        return;
    map_free(&chooser->pids, NULL);
    map_free(&chooser->tids, NULL);
    map_free(&chooser->uids, NULL);
    map_free(&chooser->exclude_pids, NULL);
    map_free(&chooser->exclude_tids, NULL);
    map_free(&chooser->processes, free);
    vec_for_each (path, &chooser->cgroups)
        free(*path);
    vec_free(&chooser->cgroups);
    vec_free(&chooser->comms);
    vec_free(&chooser->exclude_comms);
    vec_free(&chooser->ancestors);
    free(chooser);
}

static bool any_matches(const glob_list *globs, const char *name)
{
    vec_for_each (glob, globs)
        if (glob_match(glob, name))
            return true;
    return false;
}

static bool name_matches(const glob_list *globs, const struct identity *who)
{
    return any_matches(globs, who->comm) || any_matches(globs, who->process);
}

static bool cgroup_matches(const text_list *groups, const char *path)
{
    if (!path)
        return false;
    path += *path == '/';
    vec_for_each (group, groups) {
        size_t length = strlen(*group);

        if (strncmp(path, *group, length) == 0 && (!length || !path[length] || path[length] == '/'))
            return true;
    }
    return false;
}

static bool is_included(const struct chooser *chooser, const struct identity *who)
{
    return map_get(&chooser->pids, (u32)who->pid) || map_get(&chooser->tids, (u32)who->tid) ||
           map_get(&chooser->uids, who->uid) || name_matches(&chooser->comms, who) ||
           cgroup_matches(&chooser->cgroups, who->cgroup);
}

static bool is_excluded(const struct chooser *chooser, const struct identity *who)
{
    return map_get(&chooser->exclude_pids, (u32)who->pid) ||
           map_get(&chooser->exclude_tids, (u32)who->tid) ||
           name_matches(&chooser->exclude_comms, who);
}

static struct process *find_process(const struct chooser *chooser, i32 pid)
{
    return pid == NO_ID ? NULL : map_get(&chooser->processes, (u32)pid);
}

void chooser_add(struct chooser *chooser, const struct identity *who)
{
    struct process *process = find_process(chooser, who->pid);

    if (who->pid == NO_ID)
        return;
    if (!process) {
        process = xcalloc(1, sizeof(*process));
        map_put(&chooser->processes, (u32)who->pid, process);
    }
    if (!process->threads)
        *process = (struct process){.ppid = who->ppid};
    process->threads++;
    process->matched |= is_included(chooser, who);
    if (who->tid != who->pid && map_get(&chooser->pids, (u32)who->tid)) {
        chooser->worker_tid = who->tid;
        chooser->worker_pid = who->pid;
    }
}

void chooser_remove(struct chooser *chooser, const struct identity *who)
{
    struct process *process = find_process(chooser, who->pid);

    if (process && process->threads)
        process->threads--;
}

/* It is settled when a process is first seen, so that it stays so after the parent has gone. */
static bool descends(struct chooser *chooser, struct process *process)
{
    struct process *ancestor = process;
    bool found = false;

    chooser->ancestors.count = 0;
    while (ancestor && !ancestor->resolved && !found) {
        ancestor->resolved = true;
        *vec_add(&chooser->ancestors) = ancestor;
        ancestor = find_process(chooser, ancestor->ppid);
        found = ancestor && (ancestor->matched || ancestor->descends);
    }
    vec_for_each (each, &chooser->ancestors)
        (*each)->descends = found;
    return process->descends;
}

bool chooser_judge(struct chooser *chooser, const struct identity *who)
{
    struct process *process = find_process(chooser, who->pid);
    bool included = who->selected;

    if (selection_includes_some(chooser->selection)) {
        included = is_included(chooser, who);
        if (process && chooser->selection->children) {
            process->matched |= included;
            included |= descends(chooser, process);
        }
    }

    bool selected = included && !is_excluded(chooser, who);

    chooser->any_included |= included;
    chooser->any_selected |= selected;
    if (process)
        process->selected |= selected;
    return selected;
}

bool chooser_rename_spreads(const struct chooser *chooser, const struct identity *old,
                            const struct identity *next)
{
    const struct process *process = find_process(chooser, old->pid);
    const glob_list *in = &chooser->comms;
    const glob_list *out = &chooser->exclude_comms;

    return process && process->threads > 1 &&
           (any_matches(in, old->process) != any_matches(in, next->process) ||
            any_matches(out, old->process) != any_matches(out, next->process));
}

bool chooser_has_process(const struct chooser *chooser, i64 pid)
{
    const struct process *process = find_process(chooser, (i32)pid);

    return process && process->selected;
}

int chooser_conclude(const struct chooser *chooser, const char *recording)
{
    const struct selection *selection = chooser->selection;
    const id_list *ids = selection->pids.count ? &selection->pids : &selection->tids;
    bool only_ids = !selection->uids.count && !selection->comms.count && !selection->cgroups.count;

    if (chooser->worker_tid)
        log_note("%d is a thread of process %d: give --tid %d or --pid %d", chooser->worker_tid,
                 chooser->worker_pid, chooser->worker_tid, chooser->worker_pid);
    if (!chooser->any_included && only_ids && ids->count)
        return chooser->worker_tid
                   ? FAILED
                   : fail("there is no %s %d in what was read of %s: 'tidemark stat -r' lists its "
                          "threads",
                          selection->pids.count ? "process" : "thread", ids->items[0], recording);
    if (!chooser->any_selected)
        log_note("no thread in %s matched the selection", recording);
    return 0;
}
