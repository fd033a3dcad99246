#include "records/stack.h"

#include <stdatomic.h>
#include <string.h>

#include "base/alloc.h"

/* A pool of fewer stacks is too small to be worth a sweep. */
#define UNSWEPT_STACKS 4096

/* The stack follows. */
struct pooled_stack {
    struct pooled_stack *same_hash;
    _Atomic u64 users;
};

const char *const frame_kind_names[] = {
    "kernel", "native", "inlined", "jit", "interpreted", "unknown", NULL,
};

_Static_assert(sizeof(struct frame) == 3 * sizeof(char *) + 8,
               "frames are compared as bytes, so they must have no padding");

static const char *pool_text(struct stack_pool *pool, const char *text)
{
    return text ? intern(&pool->texts, text) : NULL;
}

const struct frame *pool_frame(struct stack_pool *pool, const struct frame *frame)
{
    struct frame copy = *frame;

    copy.name = pool_text(pool, frame->name);
    copy.module = pool_text(pool, frame->module);
    copy.file = pool_text(pool, frame->file);
    return intern_bytes(&pool->frames, &copy, sizeof(copy));
}

static struct pooled_stack *pooled_of(const struct stack *stack)
{
    return (struct pooled_stack *)stack - 1;
}

static struct stack *stack_in(struct pooled_stack *pooled)
{
    return (struct stack *)(pooled + 1);
}

void stack_hold(const struct stack *stack)
{
    pooled_of(stack)->users++;
}

void stack_release(const struct stack *stack)
{
    pooled_of(stack)->users--;
}

static void link_stack(struct map *stacks, u64 hash, struct pooled_stack *pooled)
{
    pooled->same_hash = map_get(stacks, hash);
    map_put(stacks, hash, pooled);
}

/* Only the pool's thread can give a stack its first user again, so this needs no lock. */
static void drop_stacks(struct stack_pool *pool, bool all)
{
    struct map kept = {0};

    map_for_each (entry, &pool->stacks) {
        for (struct pooled_stack *pooled = entry->value, *next; pooled; pooled = next) {
            next = pooled->same_hash;
            if (all || !pooled->users)
                free(pooled);
            else
                link_stack(&kept, entry->key, pooled);
        }
    }
    map_free(&pool->stacks, NULL);
    pool->stacks = kept;
    pool->kept = kept.count;
}

const struct stack *pool_stack(struct stack_pool *pool, const struct frame *const *frames,
                               u32 depth, bool cut)
{
    size_t size = depth * sizeof(void *);
    u64 hash = hash_bytes(frames, size) + cut;
    struct pooled_stack *pooled;

    for (pooled = map_get(&pool->stacks, hash); pooled; pooled = pooled->same_hash) {
        const struct stack *stack = stack_in(pooled);

        if (stack->depth == depth && stack->cut == cut &&
            (!size || memcmp(stack->frames, frames, size) == 0)) {
            stack_hold(stack);
            return stack;
        }
    }
    if (pool->stacks.count >= 2 * pool->kept + UNSWEPT_STACKS)
        drop_stacks(pool, false);
    pooled = xcalloc(1, sizeof(*pooled) + sizeof(struct stack) + size);
    pooled->users = 1;
    *stack_in(pooled) = (struct stack){depth, cut};
    if (size)
        memcpy(stack_in(pooled)->frames, frames, size);
    link_stack(&pool->stacks, hash, pooled);
    return stack_in(pooled);
}

void pool_free(struct stack_pool *pool)
{
    map_free(&pool->texts, intern_free);
    map_free(&pool->frames, intern_free);
    drop_stacks(pool, true);
}
