#include "views/stalls/during.h"

#include <string.h>

static bool is_pause(const struct overlap *op)
{
    return !op->concurrent && op->kind != OP_SPAN;
}

/* Whether an operation is of the stalled thread's process, or of one that it waited for. */
static bool concerns(const struct overlap *op, const struct stall *stall)
{
    bool found = op->pid == UNMEASURED || op->pid == stall->who.pid;

    for (u32 i = 0; i < stall->behind_count; i++)
        found |= op->pid == stall->behind[i].who.pid;
    for (u32 i = 0; i < stall->waker_count; i++)
        found |=
            stall->woken_by[i].context == WAKE_BY_THREAD && op->pid == stall->woken_by[i].who.pid;
    return found;
}

/* A pause stops the threads that it wakes as it ends. Others just happen to sleep through it. */
static bool stopped(const struct overlap *op, const struct stall *stall, i64 overlap_ns)
{
    if (!is_pause(op) || op->pid != stall->who.pid || overlap_ns < stall->dur_ns / 2)
        return false;
    if (op->tid != UNMEASURED)
        return stall->waker_count && stall->woken_by[0].who.tid == op->tid;
    return stall->dur_ns - overlap_ns < NOTABLE_NS;
}

/* By its middle, since a log's times are rounded. */
static bool lies_in(const struct overlap *collection, const struct overlap *safepoint)
{
    i64 middle = collection->ts - collection->dur_ns / 2;

    return safepoint->kind == OP_SAFEPOINT && collection->kind == OP_GC && is_pause(collection) &&
           collection->pid == safepoint->pid && middle <= safepoint->ts &&
           middle >= safepoint->ts - safepoint->dur_ns;
}

/* A safepoint stands for the collections in it. Returns whether this is one. */
static bool absorb(struct overlap *safepoint, const struct overlap *collection)
{
    if (!lies_in(collection, safepoint))
        return false;
    if (collection->dur_ns > safepoint->collection_ns) {
        memcpy(safepoint->collection, collection->name, OP_TEXT_SIZE);
        safepoint->collection_ns = collection->dur_ns;
    }
    return true;
}

/* Keeps those that cover most of the stall, in that order. */
static void insert(struct stall *stall, const struct overlap *op)
{
    u32 place = stall->during_count;

    for (; place && stall->during[place - 1].ns < op->ns; place--) {
        if (place < STALL_OPS)
            stall->during[place] = stall->during[place - 1];
    }
    if (place == STALL_OPS)
        return;
    stall->during[place] = *op;
    stall->during_count += stall->during_count < STALL_OPS;
}

void during_note(struct stall *stall, const struct overlap *op)
{
    i64 ns = min_i64(op->ts, stall->ts) - max_i64(op->ts - op->dur_ns, stall->ts - stall->dur_ns);

    if (ns <= 0 || !concerns(op, stall))
        return;
    if (stopped(op, stall, ns))
        stall->doubtful = false;
    for (u32 i = 0; i < stall->during_count; i++) {
        if (absorb(&stall->during[i], op))
            return;
    }

    struct overlap noted = *op;
    u32 kept = 0;

    noted.ns = ns;
    for (u32 i = 0; i < stall->during_count; i++) {
        if (!absorb(&noted, &stall->during[i]))
            stall->during[kept++] = stall->during[i];
    }
    stall->during_count = kept;
    insert(stall, &noted);
}

/* The one that came `age` before the last, or NULL if that is forgotten or had ended by `ts`. */
static const struct overlap *op_after(const struct recent_ops *recent, u64 age, i64 ts)
{
    const struct overlap *op = &recent->ops[(recent->count - 1 - age) % RECENT_OPS];

    return age < recent->count && age < RECENT_OPS && op->ts > ts ? op : NULL;
}

void during_note_recent(struct stall *stall, const struct recent_ops *recent)
{
    const struct overlap *op;

    for (u64 age = 0; (op = op_after(recent, age, stall->ts - stall->dur_ns)); age++)
        during_note(stall, op);
}

const struct overlap *recent_ops_add(struct recent_ops *recent, i64 ts, const struct op *op)
{
    struct overlap *added = &recent->ops[recent->count++ % RECENT_OPS];
    const struct overlap *earlier;

    *added = (struct overlap){op->kind, op->concurrent, "", op->pid, op->tid, ts, op->dur_ns};
    memcpy(added->name, op->name, strnlen(op->name, OP_TEXT_SIZE - 1));
    if (is_pause(added))
        map_put(&recent->paused, op->pid, recent);
    for (u64 age = 1;
         op->kind == OP_SAFEPOINT && (earlier = op_after(recent, age, ts - op->dur_ns)); age++)
        absorb(added, earlier);
    return added;
}

void recent_ops_free(struct recent_ops *recent)
{
    map_free(&recent->paused, NULL);
}
