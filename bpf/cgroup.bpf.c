#include "cgroup.h"

/* Every controller in a v1 hierarchy of its own, and some named ones. */
#define MAX_HIERARCHIES 24

/* Cgroups whose path the loader has. A collision only has it sent again. */
#define ANNOUNCED 2048
static u64 announced[ANNOUNCED];

INLINE struct cgroup *parent_of(struct cgroup *cgroup)
{
    return (struct cgroup *)BPF_CORE_READ(cgroup, self.parent);
}

INLINE u64 key_of(struct cgroup *cgroup)
{
    return cgroup ? cgroup_key(BPF_CORE_READ(cgroup, root, hierarchy_id),
                               BPF_CORE_READ(cgroup, kn, id))
                  : 0;
}

__noinline u64 cgroup_in(u64 task_address, int hierarchy)
{
    if (!settings.cgroups && !settings.cgroup_filters)
        return 0;

    struct css_set *set = BPF_CORE_READ((struct task_struct *)task_address, cgroups);

    if (!hierarchy)
        return (u64)BPF_CORE_READ(set, dfl_cgrp);

    struct list_head *head = &set->cgrp_links;
    struct list_head *node = BPF_CORE_READ(head, next);

    for (int i = 0; i < MAX_HIERARCHIES && node != head; i++) {
        struct cgrp_cset_link *link =
            (void *)node - __builtin_preserve_field_info(((struct cgrp_cset_link *)0)->cgrp_link,
                                                         BPF_FIELD_BYTE_OFFSET);
        struct cgroup *cgroup = BPF_CORE_READ(link, cgrp);

        if (BPF_CORE_READ(cgroup, root, hierarchy_id) == hierarchy)
            return (u64)cgroup;
        node = BPF_CORE_READ(node, next);
    }
    return 0;
}

__noinline int cgroup_contains(u64 key, u64 task_address)
{
    if (!settings.cgroup_filters)
        return false;

    struct cgroup *cgroup = (struct cgroup *)cgroup_in(task_address, (int)(key >> 48));

    for (int depth = 0; depth <= MAX_CGROUP_DEPTH && cgroup; depth++) {
        if (cgroup_key(key >> 48, BPF_CORE_READ(cgroup, kn, id)) == key)
            return true;
        cgroup = parent_of(cgroup);
    }
    return false;
}

__noinline int cgroup_selects(u64 task_address)
{
    for (u32 i = 0; i < settings.cgroup_filters && i < MAX_CGROUP_FILTERS; i++) {
        if (cgroup_contains(settings.cgroup_filter_keys[i], task_address))
            return true;
    }
    return false;
}

INLINE struct cgroup_message *reserve_message(u64 key)
{
    struct cgroup_message *message = bpf_ringbuf_reserve(&ring, sizeof(*message), 0);

    if (message) {
        message->head = (struct message){MESSAGE_CGROUP};
        message->removed = false;
        message->key = key;
    }
    return message;
}

/* Sends one level of a path. Returns the next, 0 after the root, or 1 when the ring is full. */
__noinline u64 cgroup_announce(u64 address)
{
    struct cgroup *cgroup = (struct cgroup *)address;
    struct cgroup_message *message = settings.cgroups ? reserve_message(key_of(cgroup)) : NULL;

    if (!message)
        return 1;

    struct cgroup *parent = parent_of(cgroup);

    message->parent = key_of(parent);
    bpf_probe_read_kernel_str(message->name, sizeof(message->name),
                              BPF_CORE_READ(cgroup, kn, name));
    bpf_ringbuf_submit(message, ring_wake_flag(0));
    return (u64)parent;
}

__noinline u64 cgroup_identify(u64 task_address)
{
    if (!settings.cgroups)
        return 0;

    u64 cgroup = cgroup_in(task_address, (int)settings.cgroup_hierarchy);

    if (settings.cgroup_fallback && !parent_of((struct cgroup *)cgroup))
        cgroup = cgroup_in(task_address, 0);

    u64 key = key_of((struct cgroup *)cgroup);
    u64 *seen = &announced[(key + (key >> 48) * 257) % ANNOUNCED];

    if (*seen == key)
        return key;
    for (int depth = 0; depth <= MAX_CGROUP_DEPTH && cgroup > 1; depth++)
        cgroup = cgroup_announce(cgroup);
    if (cgroup != 1)
        *seen = key;
    return key;
}

/* Lets the loader forget the path. */
SEC("tp_btf/cgroup_rmdir")
int BPF_PROG(on_cgroup_remove, struct cgroup *cgroup)
{
    struct cgroup_message *message = reserve_message(key_of(cgroup));

    if (message) {
        message->removed = true;
        bpf_ringbuf_submit(message, ring_wake_flag(0));
    }
    return 0;
}
