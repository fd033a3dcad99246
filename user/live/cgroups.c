#include "live/cgroups.h"

#include <string.h>

/* A cgroup can be removed while its last threads are still on their way out. */
#define AGE_STEP_NS (5 * SECOND)

struct cgroup {
    u64 parent;
    char *path; /* made on first use */
    char name[];
};

static void cgroup_free(void *value)
{
    struct cgroup *cgroup = value;

    if (cgroup)
        free(cgroup->path);
    free(cgroup);
}

void cgroups_take(struct cgroups *cgroups, const struct cgroup_message *message)
{
    bool known = map_get(&cgroups->by_key, message->key);

    if (message->removed && known)
        *vec_add(&cgroups->removed[0]) = message->key;
    if (message->removed || known)
        return;

    size_t length = strnlen(message->name, sizeof(message->name));
    struct cgroup *cgroup = xcalloc(1, sizeof(*cgroup) + length + 1);

    cgroup->parent = message->parent;
    memcpy(cgroup->name, message->name, length);
    map_put(&cgroups->by_key, message->key, cgroup);
}

static const char *path_of(struct cgroups *cgroups, u64 key) // NOLINT(misc-no-recursion)
{
    struct cgroup *cgroup = map_get(&cgroups->by_key, key);

    if (!cgroup || cgroup->path)
        return cgroup ? cgroup->path : NULL;
    if (!cgroup->parent)
        return "/";

    const char *above = path_of(cgroups, cgroup->parent);

    if (above)
        cgroup->path = xasprintf("%s/%s", above[1] ? above : "", cgroup->name);
    return cgroup->path;
}

void cgroups_age(struct cgroups *cgroups, i64 ts)
{
    size_t oldest = COUNT_OF(cgroups->removed) - 1;

    if (ts - cgroups->aged_at < AGE_STEP_NS)
        return;
    cgroups->aged_at = ts;
    vec_for_each (key, &cgroups->removed[oldest])
        cgroup_free(map_remove(&cgroups->by_key, *key));
    vec_free(&cgroups->removed[oldest]);
    memmove(&cgroups->removed[1], &cgroups->removed[0], oldest * sizeof(cgroups->removed[0]));
    memset(&cgroups->removed[0], 0, sizeof(cgroups->removed[0]));
}

void cgroups_free(struct cgroups *cgroups)
{
    map_free(&cgroups->by_key, cgroup_free);
    for (size_t i = 0; i < COUNT_OF(cgroups->removed); i++)
        vec_free(&cgroups->removed[i]);
}

struct identity identity_from(const struct thread_message *message, struct cgroups *cgroups)
{
    struct identity who = {
        .id = message->id,
        .pid = message->pid,
        .tid = message->tid,
        .ppid = message->ppid,
        .uid = message->uid,
        .cgroup = path_of(cgroups, message->cgroup),
        .selected = message->selected,
    };

    memcpy(who.comm, message->comm, strnlen(message->comm, COMM_SIZE - 1));
    memcpy(who.process, message->process, strnlen(message->process, COMM_SIZE - 1));
    return who;
}
