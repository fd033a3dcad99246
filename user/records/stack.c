#include "records/stack.h"

#include <string.h>

#include "base/alloc.h"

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

const struct stack *pool_stack(struct stack_pool *pool, const struct frame *const *frames,
                               u32 depth, bool cut)
{
    size_t size = sizeof(struct stack) + depth * sizeof(void *);

    if (!pool->scratch || depth > pool->scratch_depth) {
        pool->scratch = xrealloc(pool->scratch, 1, size);
        pool->scratch_depth = depth;
    }
    pool->scratch->depth = depth;
    pool->scratch->cut = cut;
    if (depth)
        memcpy(pool->scratch->frames, frames, depth * sizeof(void *));
    return intern_bytes(&pool->stacks, pool->scratch, size);
}

void pool_free(struct stack_pool *pool)
{
    map_free(&pool->texts, intern_free);
    map_free(&pool->frames, intern_free);
    map_free(&pool->stacks, intern_free);
    free(pool->scratch);
    *pool = (struct stack_pool){0};
}
