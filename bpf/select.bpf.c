#include "select.h"

#include "cgroup.h"
#include "glob_match.h"
#include "pidns.h"

#define MAX_ANCESTORS 128

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1);
    __type(key, u64);
    __type(value, struct rule);
} rules SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, struct glob);
} globs SEC(".maps");

__noinline int candidate_read(u64 task_address, struct candidate *candidate)
{
    struct task_struct *task = (struct task_struct *)task_address;

    if (!candidate)
        return 0;
    candidate->task = task_address;
    candidate->pid = visible_pid(task);
    candidate->tid = visible_tid(task);
    BPF_CORE_READ_INTO(&candidate->comm, task, comm);
    BPF_CORE_READ_INTO(&candidate->process, task, group_leader, comm);
    return 0;
}

__noinline int glob_selects(u32 index, const struct candidate *candidate, int of_process)
{
    bool any = settings.included_globs || settings.excluded_globs;
    struct glob *glob = any ? bpf_map_lookup_elem(&globs, &index) : NULL;

    return glob && candidate && glob_match(glob, of_process ? candidate->process : candidate->comm);
}

INLINE bool globs_select(const struct candidate *candidate, u32 first, u32 count)
{
    for (u32 i = 0; i < count && i < MAX_GLOBS; i++) {
        if (glob_selects(first + i, candidate, false) || glob_selects(first + i, candidate, true))
            return true;
    }
    return false;
}

INLINE struct rule *rule_for(enum rule_kind kind, u32 id, struct task_struct *task)
{
    struct rule *rule = bpf_map_lookup_elem(&rules, &(u64){rule_key(kind, id)});

    if (rule && (i64)BPF_CORE_READ(task, start_time) + clocks.ktime_offset <= rule->made_ts)
        return rule;
    return NULL;
}

__noinline int rules_judge(const struct candidate *candidate)
{
    if (!settings.by_id || !candidate)
        return 0;

    struct task_struct *task = (struct task_struct *)candidate->task;
    struct rule *rule = rule_for(RULE_PID, candidate->pid, BPF_CORE_READ(task, group_leader));
    struct rule *by_tid = rule_for(RULE_TID, candidate->tid, task);

    if (!rule || (by_tid && by_tid->sequence > rule->sequence))
        rule = by_tid;
    if (!rule)
        return 0;
    return rule->include ? VERDICT_INCLUDED : VERDICT_EXCLUDED;
}

INLINE bool user_selects(struct task_struct *task)
{
    return settings.by_user &&
           bpf_map_lookup_elem(
               &rules, &(u64){rule_key(RULE_UID, BPF_CORE_READ(task, real_cred, euid.val))});
}

__noinline int candidate_judge(const struct candidate *candidate)
{
    if (!candidate)
        return 0;

    int verdict = rules_judge(candidate);

    if (!settings.includes || globs_select(candidate, 0, settings.included_globs) ||
        user_selects((struct task_struct *)candidate->task) || cgroup_selects(candidate->task))
        verdict |= VERDICT_INCLUDED;
    if (globs_select(candidate, settings.included_globs, settings.excluded_globs))
        verdict |= VERDICT_EXCLUDED;
    return verdict;
}

/* The next ancestor to try; 1 if this one is included; 0 when there is none. */
__noinline u64 try_parent(u64 task_address)
{
    if (!settings.children)
        return 0;

    u64 parent = (u64)BPF_CORE_READ((struct task_struct *)task_address, group_leader, real_parent);
    struct candidate candidate = {0};

    candidate_read(parent, &candidate);
    if (!candidate.tid)
        return 0;
    return candidate_judge(&candidate) & VERDICT_INCLUDED ? 1 : parent;
}

__noinline int descends_from_selected(u64 task_address)
{
    if (!settings.children)
        return false;
    for (int i = 0; i < MAX_ANCESTORS && task_address > 1; i++)
        task_address = try_parent(task_address);
    return task_address == 1;
}
