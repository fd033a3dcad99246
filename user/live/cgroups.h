/* The paths of cgroups, put together from what the kernel sends. All zeros is empty. */
#pragma once

#include "base/alloc.h"
#include "messages.h"
#include "records/thread.h"

struct cgroups {
    struct map by_key;
    VEC(u64) removed[3]; /* the newest first */
    i64 aged_at;
};

void cgroups_take(struct cgroups *cgroups, const struct cgroup_message *message);

/* Frees, a few calls later, the paths of cgroups that are gone. Call it when no report is held. */
void cgroups_age(struct cgroups *cgroups, i64 ts);
void cgroups_free(struct cgroups *cgroups);

/* Who a message is about, with the path of its cgroup if that is known. */
struct identity identity_from(const struct thread_message *message, struct cgroups *cgroups);
