/* Which threads the user asked for. */
#pragma once

#include "base/alloc.h"
#include "types.h"

typedef VEC(i32) id_list;
typedef VEC(char *) text_list;

struct selection {
    id_list pids;
    id_list tids;
    id_list uids;
    text_list comms; /* globs: see records/glob.h */
    text_list cgroups;
    bool children;
    id_list exclude_pids;
    id_list exclude_tids;
    text_list exclude_comms;
};

/* Whether it names any threads to include. If not, it starts from the whole system. */
INLINE bool selection_includes_some(const struct selection *selection)
{
    return selection->pids.count || selection->tids.count || selection->uids.count ||
           selection->comms.count || selection->cgroups.count;
}

INLINE bool selection_excludes_some(const struct selection *selection)
{
    return selection->exclude_pids.count || selection->exclude_tids.count ||
           selection->exclude_comms.count;
}
