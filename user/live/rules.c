#include "live/rules.h"

#include <bpf/bpf.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "live/hierarchy.h"
#include "records/glob.h"

/* Ids that --control can add. Those that have gone make room for more. */
#define CONTROL_RULES 16384

static bool thread_exists(i32 tid)
{
    return !kill(tid, 0) || errno == EPERM;
}

static long process_of(i32 tid)
{
    char line[256];
    long pid = 0;

    snprintf(line, sizeof(line), "/proc/%d/status", tid);

    FILE *file = fopen(line, "re");

    while (file && !pid && fgets(line, sizeof(line), file)) {
        if (!strncmp(line, "Tgid:", 5))
            pid = strtol(line + 5, NULL, 10);
    }
    if (file)
        fclose(file);
    return pid;
}

int rules_check_id(enum rule_kind kind, i32 id)
{
    if (!thread_exists(id))
        return fail("there is no %s %d: check the id with ps%s",
                    kind == RULE_PID ? "process with pid" : "thread with tid", id,
                    kind == RULE_PID ? "" : " -eL");
    if (kind == RULE_PID && tgkill(id, id, 0) && errno == ESRCH) {
        long pid = process_of(id);

        return fail("%d is a thread of process %ld, not a process: use -t %d for the thread, or "
                    "-p %ld for all of them",
                    id, pid, id, pid);
    }
    return 0;
}

static int check_ids(const id_list *ids, enum rule_kind kind)
{
    vec_for_each (id, ids) {
        if (rules_check_id(kind, *id))
            return FAILED;
    }
    return 0;
}

int rules_configure(struct kernel *kernel, const struct source_config *config)
{
    const struct selection *selection = &config->selection;
    struct settings *settings = kernel->settings;
    size_t ids = selection->pids.count + selection->tids.count + selection->exclude_pids.count +
                 selection->exclude_tids.count + (config->control ? CONTROL_RULES : 0);
    size_t globs = selection->comms.count + selection->exclude_comms.count;

    if (globs > MAX_GLOBS)
        return fail_usage("%zu names are too many: give at most %d globs", globs, MAX_GLOBS);
    if (check_ids(&selection->pids, RULE_PID) || check_ids(&selection->tids, RULE_TID))
        return FAILED;
    vec_for_each (path, &selection->cgroups) {
        int err = hierarchy_add_filter(settings, *path);

        if (err)
            return err;
    }
    if (settings->cgroups)
        hierarchy_choose_naming(settings);
    settings->by_id = ids;
    settings->by_user = selection->uids.count;
    settings->children = selection->children && settings->includes;
    settings->included_globs = selection->comms.count;
    settings->excluded_globs = selection->exclude_comms.count;
    bpf_map__set_max_entries(kernel->bpf->maps.rules, ids + selection->uids.count + 1);
    bpf_map__set_max_entries(kernel->bpf->maps.globs, globs + 1);
    return 0;
}

static void forget_gone(int map)
{
    VEC(u64) gone = {0};
    u64 key;

    for (int err = bpf_map_get_next_key(map, NULL, &key); !err;
         err = bpf_map_get_next_key(map, &key, &key)) {
        if (key >> 32 != RULE_UID && !thread_exists((i32)key))
            *vec_add(&gone) = key;
    }
    vec_for_each (each, &gone)
        bpf_map_delete_elem(map, each);
    vec_free(&gone);
}

int rules_add(struct kernel *kernel, enum rule_kind kind, i32 id, bool include)
{
    struct rule rule = {now_ns(), ++kernel->rules_made, include};
    int map = bpf_map__fd(kernel->bpf->maps.rules);
    u64 key = rule_key(kind, id);

    if (!bpf_map_update_elem(map, &key, &rule, BPF_ANY))
        return 0;
    forget_gone(map);
    if (!bpf_map_update_elem(map, &key, &rule, BPF_ANY))
        return 0;
    return fail("cannot add a rule for %d (%m): the limit is %d live ids", id, CONTROL_RULES);
}

static int add_globs(struct kernel *kernel, const text_list *patterns, u32 index)
{
    vec_for_each (pattern, patterns) {
        struct glob glob;
        int err = glob_compile(&glob, *pattern);

        if (err)
            return err;
        if (bpf_map_update_elem(bpf_map__fd(kernel->bpf->maps.globs), &index, &glob, BPF_ANY))
            return fail("cannot give the kernel the pattern %s: %m", *pattern);
        index++;
    }
    return 0;
}

int rules_install(struct kernel *kernel, const struct source_config *config)
{
    const struct selection *selection = &config->selection;
    /* The excludes come last, so that they win. */
    const struct {
        const id_list *ids;
        enum rule_kind kind;
        bool include;
    } lists[] = {
        {&selection->pids, RULE_PID, true},          {&selection->tids, RULE_TID, true},
        {&selection->uids, RULE_UID, true},          {&selection->exclude_pids, RULE_PID, false},
        {&selection->exclude_tids, RULE_TID, false},
    };

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        vec_for_each (id, lists[i].ids) {
            if (rules_add(kernel, lists[i].kind, *id, lists[i].include))
                return FAILED;
        }
    }

    int err = add_globs(kernel, &selection->comms, 0);

    return err ? err : add_globs(kernel, &selection->exclude_comms, selection->comms.count);
}
