#include "stacks/resolver.h"

#include <string.h>

#include "base/worker.h"

#define BLOCK_BYTES (1 << 20)
#define MAX_QUEUED_BLOCKS 32
#define MAX_SPARE_BLOCKS 4
#define MAX_UNTAKEN_SAMPLES (1 << 19)

/* Stacks are compared in steps of this, with the last whole one of so many threads. */
#define COMPARE_BYTES 512
#define MODELS 64

enum item_kind {
    ITEM_RECORD,
    ITEM_MAPS,
    ITEM_FORGET,
    ITEM_TRIM,
};

struct item {
    enum item_kind kind;
    u32 size; /* with the record that follows it */
    union {
        /* If set, an earlier record of the block: the outer bytes, left out here, are its own. */
        const struct stack_record *model;
        struct maps *maps;
        i32 pid;
    };
};

struct block {
    struct block *next;
    size_t used;
    i64 complete_ts;
    u8 bytes[BLOCK_BYTES];
};

struct resolver {
    pthread_t thread;
    bool running;

    /* The thread's alone. */
    struct unwinder *unwinder;
    struct stack_record *whole;

    /* The feeder's alone. */
    struct block *filling;
    const struct stack_record *models[MODELS];

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t changed;
    struct block *first; /* stays in the queue while it is worked on */
    struct block *last;
    int queued;
    struct block *spare;
    int spares;
    bool closing;
    resolved_list ready;
    i64 complete_ts;
    i64 lost;
};

static struct resolved resolve(struct resolver *resolver, const struct item *item)
{
    const struct stack_record *record = (const void *)(item + 1);

    if (item->model) {
        size_t own = item->size - sizeof(*item);
        size_t shared = sizeof(*record) + record->size - own;

        memcpy(resolver->whole, record, own);
        memcpy((u8 *)resolver->whole + own, item->model->bytes + item->model->size - shared,
               shared);
        record = resolver->whole;
    }
    return (struct resolved){
        record->ts,
        record->since,
        record->thread,
        {unwinder_resolve(resolver->unwinder, record), record->state, record->flags & RECORD_WAKER,
         record->weight},
    };
}

static void handle_item(struct resolver *resolver, const struct item *item, resolved_list *samples)
{
    struct unwinder *unwinder = resolver->unwinder;

    switch (item->kind) {
    case ITEM_RECORD:
        *vec_add(samples) = resolve(resolver, item);
        break;
    case ITEM_MAPS:
        unwinder_set_maps(unwinder, item->maps);
        break;
    case ITEM_FORGET:
        unwinder_forget(unwinder, item->pid);
        break;
    case ITEM_TRIM:
        unwinder_trim(unwinder);
        break;
    }
}

static void move_samples(resolved_list *to, resolved_list *from)
{
    vec_for_each (sample, from)
        *vec_add(to) = *sample;
    from->count = 0;
}

static void retire_block(struct resolver *resolver, resolved_list *samples)
{
    struct block *block = resolver->first;

    if (resolver->ready.count > MAX_UNTAKEN_SAMPLES) {
        resolver->lost += (i64)samples->count;
        vec_for_each (dropped, samples)
            stack_release(dropped->sample.stack);
        samples->count = 0;
    }
    move_samples(&resolver->ready, samples);
    resolver->complete_ts = max_i64(resolver->complete_ts, block->complete_ts);
    resolver->first = block->next;
    resolver->queued--;
    if (resolver->spares < MAX_SPARE_BLOCKS) {
        block->next = resolver->spare;
        resolver->spare = block;
        resolver->spares++;
    } else {
        free(block);
    }
    pthread_cond_broadcast(&resolver->changed);
}

static void *resolve_blocks(void *context)
{
    struct resolver *resolver = context;
    resolved_list samples = {0};

    pthread_mutex_lock(&resolver->lock);
    while (resolver->first || !resolver->closing) {
        const struct block *block = resolver->first;

        if (!block) {
            pthread_cond_wait(&resolver->changed, &resolver->lock);
            continue;
        }
        pthread_mutex_unlock(&resolver->lock);
        for (size_t at = 0; at < block->used;) {
            const struct item *item = (const void *)(block->bytes + at);

            handle_item(resolver, item, &samples);
            at += item->size;
        }
        pthread_mutex_lock(&resolver->lock);
        retire_block(resolver, &samples);
    }
    pthread_mutex_unlock(&resolver->lock);
    vec_free(&samples);
    return NULL;
}

static struct block *empty_block(struct resolver *resolver)
{
    struct block *block = resolver->spare;

    if (block) {
        resolver->spare = block->next;
        resolver->spares--;
    } else {
        block = xrealloc(NULL, 1, sizeof(*block));
    }
    block->next = NULL;
    block->used = 0;
    block->complete_ts = 0;
    return block;
}

struct resolver *resolver_start(struct unwinder *unwinder)
{
    struct resolver *resolver = xcalloc(1, sizeof(*resolver));

    pthread_mutex_init(&resolver->lock, NULL);
    pthread_cond_init(&resolver->changed, NULL);
    resolver->unwinder = unwinder;
    resolver->whole = xcalloc(1, sizeof(struct stack_record) + MAX_STACK_BYTES);
    resolver->filling = empty_block(resolver);
    resolver->running =
        !worker_start(&resolver->thread, "tidemark-unwind", resolve_blocks, resolver);
    if (resolver->running)
        return resolver;
    resolver_free(resolver);
    return NULL;
}

/* With the lock held. */
static void queue_block(struct resolver *resolver)
{
    while (resolver->queued >= MAX_QUEUED_BLOCKS)
        pthread_cond_wait(&resolver->changed, &resolver->lock);
    *(resolver->queued++ ? &resolver->last->next : &resolver->first) = resolver->filling;
    resolver->last = resolver->filling;
    resolver->filling = empty_block(resolver);
    memset(resolver->models, 0, sizeof(resolver->models));
    pthread_cond_broadcast(&resolver->changed);
}

static void make_room(struct resolver *resolver, size_t size)
{
    if (resolver->filling->used + sizeof(struct item) + size <= BLOCK_BYTES)
        return;
    pthread_mutex_lock(&resolver->lock);
    queue_block(resolver);
    pthread_mutex_unlock(&resolver->lock);
}

/* `more` is a multiple of 8. */
static struct item *add_item(struct resolver *resolver, enum item_kind kind, size_t more)
{
    struct item *item;

    make_room(resolver, more);
    item = (void *)(resolver->filling->bytes + resolver->filling->used);
    *item = (struct item){kind, sizeof(*item) + more};
    resolver->filling->used += item->size;
    return item;
}

static u32 shared_outer_bytes(const struct stack_record *a, const struct stack_record *b)
{
    u32 shared = 0;

    while (shared + COMPARE_BYTES <= min_i64(a->size, b->size) &&
           memcmp(a->bytes + a->size - shared - COMPARE_BYTES,
                  b->bytes + b->size - shared - COMPARE_BYTES, COMPARE_BYTES) == 0)
        shared += COMPARE_BYTES;
    return shared;
}

/* The outer frames of a thread seldom change, so the queue holds many more without them. */
void resolver_add_record(struct resolver *resolver, const struct stack_record *record,
                         bool as_parent)
{
    const struct stack_record **model = &resolver->models[(u32)record->tid % MODELS];
    size_t size = sizeof(*record) + record->size;
    struct stack_record *copy;
    struct item *item;
    u32 shared;

    make_room(resolver, size);
    shared = *model ? shared_outer_bytes(record, *model) : 0;
    if (shared <= record->size / 2)
        shared = 0;
    item = add_item(resolver, ITEM_RECORD, size - shared);
    copy = memcpy(item + 1, record, size - shared);
    if (as_parent) {
        copy->pid = record->ppid;
        copy->image.id = record->parent_id;
    }
    if (shared)
        item->model = *model;
    else
        *model = copy;
}

void resolver_add_maps(struct resolver *resolver, struct maps *maps)
{
    add_item(resolver, ITEM_MAPS, 0)->maps = maps;
}

void resolver_forget(struct resolver *resolver, i32 pid)
{
    add_item(resolver, ITEM_FORGET, 0)->pid = pid;
}

void resolver_trim(struct resolver *resolver)
{
    add_item(resolver, ITEM_TRIM, 0);
}

void resolver_flush(struct resolver *resolver, i64 ts)
{
    resolver->filling->complete_ts = ts;
    pthread_mutex_lock(&resolver->lock);
    /* While the thread is busy, half-empty blocks would only use up the queue. */
    if (!resolver->queued && resolver->filling->used)
        queue_block(resolver);
    else if (!resolver->queued)
        resolver->complete_ts = ts;
    pthread_mutex_unlock(&resolver->lock);
}

void resolver_finish(struct resolver *resolver)
{
    if (!resolver->running)
        return;
    pthread_mutex_lock(&resolver->lock);
    queue_block(resolver);
    resolver->closing = true;
    pthread_mutex_unlock(&resolver->lock);
    pthread_join(resolver->thread, NULL);
    resolver->running = false;
}

i64 resolver_take(struct resolver *resolver, resolved_list *samples, i64 *lost)
{
    i64 complete_ts;

    pthread_mutex_lock(&resolver->lock);
    move_samples(samples, &resolver->ready);
    complete_ts = resolver->complete_ts;
    *lost += resolver->lost;
    resolver->lost = 0;
    pthread_mutex_unlock(&resolver->lock);
    return complete_ts;
}

void resolver_free(struct resolver *resolver)
{
    if (!resolver)
        return;
    resolver_finish(resolver);
    while (resolver->spare)
        free(empty_block(resolver));
    free(resolver->filling);
    free(resolver->whole);
    vec_free(&resolver->ready);
    pthread_cond_destroy(&resolver->changed);
    pthread_mutex_destroy(&resolver->lock);
    free(resolver);
}
