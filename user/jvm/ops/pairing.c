#include "jvm/ops/pairing.h"

#include <string.h>

#include "base/map.h"

/* A young and an old collection can be open in one thread, one inside the other. */
#define MAX_COLLECTIONS 4

#define NAME_SIZE sizeof(((struct op_message *)0)->name)

struct collection {
    char name[NAME_SIZE];
    u64 first_pool; /* a hash of its name */
    i64 began_ts;
    int pools;
    int pools_ended;
    i64 heap[2];
};

struct open_span {
    i64 began_ts;
    u8 span;
};

/* What one thread has begun. */
struct actor {
    i64 last_ts;
    u16 losses;
    bool counted;     /* its JVM's missed safepoints */
    i64 safepoint_ts; /* 0 outside one */
    i64 reach_ns;
    char safepoint[NAME_SIZE];
    VEC(struct collection) collections;
    VEC(struct open_span) spans;
};

struct pairing {
    const span_list *spans;
    struct pairing_output output;
    struct map actors; /* by tid */
    i64 abandoned;     /* spans of threads that have ended */
};

struct pairing *pairing_new(const span_list *spans, struct pairing_output output)
{
    struct pairing *pairing = xcalloc(1, sizeof(*pairing));

    pairing->spans = spans;
    pairing->output = output;
    return pairing;
}

static void free_actor(void *value)
{
    struct actor *actor = value;

    vec_free(&actor->collections);
    vec_free(&actor->spans);
    free(actor);
}

void pairing_free(struct pairing *pairing)
{
    if (pairing)
        map_free(&pairing->actors, free_actor);
    free(pairing);
}

static struct op op_of(const struct op_message *message, enum op_kind kind, const char *name,
                       i64 dur_ns)
{
    struct op op = op_unmeasured(kind);

    op.name = name;
    op.pid = message->pid;
    op.tid = message->tid;
    op.dur_ns = dur_ns;
    return op;
}

static void give(struct pairing *pairing, const struct op_message *message, const struct op *op)
{
    /* A JVM's own figures are only as good as its memory. */
    if (op->dur_ns < 0 || op->dur_ns > message->ts)
        pairing->output.lost(pairing->output.context, message->ts, 1);
    else
        pairing->output.op(pairing->output.context, message->ts, message->thread, op);
}

static void give_safepoint(struct pairing *pairing, const struct op_message *message,
                           const char *name, i64 dur_ns, i64 reach_ns)
{
    struct op op = op_of(message, OP_SAFEPOINT, *name ? name : "Safepoint", dur_ns);

    op.reach_ns = reach_ns >= 0 && reach_ns <= dur_ns ? reach_ns : UNMEASURED;
    give(pairing, message, &op);
}

static void whole_safepoint(struct pairing *pairing, struct actor *actor,
                            const struct op_message *message)
{
    if (!actor->counted && message->missed > 0)
        pairing->output.lost(pairing->output.context, message->ts, (u32)message->missed);
    actor->counted = true;
    give_safepoint(pairing, message, message->name, message->dur_ns, message->reach_ns);
}

static void safepoint_step(struct pairing *pairing, struct actor *actor,
                           const struct op_message *message)
{
    if (message->news == OP_NEWS_SAFEPOINT_BEGIN) {
        actor->safepoint_ts = message->ts;
        actor->reach_ns = UNMEASURED;
        *actor->safepoint = '\0';
    } else if (message->news == OP_NEWS_SAFEPOINT_REACHED && !*actor->safepoint) {
        actor->reach_ns = message->ts - actor->safepoint_ts;
        memcpy(actor->safepoint, message->name, NAME_SIZE);
    } else if (message->news == OP_NEWS_SAFEPOINT_END && actor->safepoint_ts) {
        give_safepoint(pairing, message, actor->safepoint, message->ts - actor->safepoint_ts,
                       actor->reach_ns);
        actor->safepoint_ts = 0;
    }
}

static bool is_heap(const char *pool)
{
    return strncmp(pool, "Code", 4) != 0 && strcmp(pool, "Metaspace") != 0 &&
           strcmp(pool, "Compressed Class Space") != 0;
}

static void add_pool(i64 *heap, const struct op_message *message)
{
    if (message->used >= 0 && is_heap(message->pool))
        *heap = (i64)((u64)max_i64(*heap, 0) + message->used);
}

static struct collection *find_collection(struct actor *actor, const char *name)
{
    vec_for_each (collection, &actor->collections) {
        if (!strcmp(collection->name, name))
            return collection;
    }
    return NULL;
}

static void pool_begin(struct actor *actor, const struct op_message *message)
{
    struct collection *collection = find_collection(actor, message->name);
    u64 pool = hash_bytes(message->pool, strlen(message->pool));

    if (!collection || collection->pools_ended || collection->first_pool == pool) {
        if (!collection) {
            actor->collections.count %= MAX_COLLECTIONS;
            collection = vec_add(&actor->collections);
        }
        *collection = (struct collection){
            .first_pool = pool, .began_ts = message->ts, .heap = {UNMEASURED, UNMEASURED}};
        memcpy(collection->name, message->name, NAME_SIZE);
    }
    collection->pools++;
    add_pool(&collection->heap[0], message);
}

static void pool_end(struct pairing *pairing, struct actor *actor, const struct op_message *message)
{
    struct collection *collection = find_collection(actor, message->name);

    if (!collection)
        return;

    /* Otherwise the probes arrived while it was beginning. */
    bool whole = collection->pools_ended ||
                 collection->first_pool == hash_bytes(message->pool, strlen(message->pool));

    add_pool(&collection->heap[1], message);
    if (whole && ++collection->pools_ended < collection->pools)
        return;

    const char *name = *message->name ? message->name : "Collection";
    struct op op = op_of(message, OP_GC, name, message->ts - collection->began_ts);

    op.concurrent = strstr(name, "Cycles") || !strcmp(name, "ConcurrentMarkSweep");
    op.heap_before = whole ? collection->heap[0] : UNMEASURED;
    op.heap_after = whole ? collection->heap[1] : UNMEASURED;
    give(pairing, message, &op);
    *collection = actor->collections.items[--actor->collections.count];
}

static void remove_span(struct actor *actor, size_t index)
{
    struct open_span *span = &actor->spans.items[index];

    memmove(span, span + 1, (--actor->spans.count - index) * sizeof(*span));
}

static void span_begin(struct pairing *pairing, struct actor *actor,
                       const struct op_message *message)
{
    if (actor->spans.count == MAX_SPAN_DEPTH) {
        remove_span(actor, 0);
        pairing->abandoned++;
    }
    *vec_add(&actor->spans) = (struct open_span){message->ts, message->span};
}

static void span_end(struct pairing *pairing, struct actor *actor, const struct op_message *message)
{
    for (size_t i = actor->spans.count; i--;) {
        if (actor->spans.items[i].span != message->span)
            continue;

        struct op op = op_of(message, OP_SPAN, pairing->spans->items[message->span].name,
                             message->ts - actor->spans.items[i].began_ts);

        op.concurrent = true;
        give(pairing, message, &op);
        remove_span(actor, i);
        return;
    }
}

static struct actor *actor_of(struct pairing *pairing, const struct op_message *message)
{
    struct actor *actor = map_get(&pairing->actors, message->tid);

    if (!actor) {
        actor = xcalloc(1, sizeof(*actor));
        map_put(&pairing->actors, message->tid, actor);
    }
    /* What was lost may have been the end of anything that is open. */
    if (actor->losses != message->losses)
        actor->safepoint_ts = (i64)(actor->collections.count = actor->spans.count = 0);
    actor->losses = message->losses;
    actor->last_ts = message->ts;
    return actor;
}

void pairing_add(struct pairing *pairing, const struct op_message *message)
{
    struct actor *actor = actor_of(pairing, message);

    switch (message->news) {
    case OP_NEWS_SPAN_BEGIN:
        span_begin(pairing, actor, message);
        break;
    case OP_NEWS_SPAN_END:
        span_end(pairing, actor, message);
        break;
    case OP_NEWS_SAFEPOINT:
        whole_safepoint(pairing, actor, message);
        break;
    case OP_NEWS_POOL_BEGIN:
        pool_begin(actor, message);
        break;
    case OP_NEWS_POOL_END:
        pool_end(pairing, actor, message);
        break;
    default:
        safepoint_step(pairing, actor, message);
    }
}

void pairing_forget(struct pairing *pairing, i32 tid, i64 ts)
{
    struct actor *actor = map_get(&pairing->actors, tid);

    if (!actor || actor->last_ts > ts)
        return;
    pairing->abandoned += (i64)actor->spans.count;
    free_actor(map_remove(&pairing->actors, tid));
}

i64 pairing_unfinished(const struct pairing *pairing)
{
    i64 count = pairing->abandoned;

    map_for_each (entry, &pairing->actors)
        count += (i64)((struct actor *)entry->value)->spans.count;
    return count;
}
