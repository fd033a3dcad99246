#include "live/merge.h"

#include <string.h>

#include "base/alloc.h"

/* Above the order of any single record. */
#define FIRST_LANE_ORDER (1ULL << 62)

struct lane {
    VEC(u8) bytes;
    size_t next;
};

/* A single record, or the head of a lane. */
struct node {
    i64 ts;
    u64 order;
    struct timed *single;
};

struct merge {
    VEC(struct node) heap;
    struct lane *lanes;
    int lane_count;
    u64 inserted;
    struct timed *given;
};

struct merge *merge_new(int lanes)
{
    struct merge *merge = xcalloc(1, sizeof(*merge));

    merge->lanes = xcalloc(lanes, sizeof(*merge->lanes));
    merge->lane_count = lanes;
    return merge;
}

void merge_free(struct merge *merge)
{
    if (!merge)
        return;
    vec_for_each (node, &merge->heap)
        free(node->single);
    vec_free(&merge->heap);
    for (int i = 0; i < merge->lane_count; i++)
        vec_free(&merge->lanes[i].bytes);
    free(merge->lanes);
    free(merge->given);
    free(merge);
}

static bool before(const struct node *a, const struct node *b)
{
    return a->ts < b->ts || (a->ts == b->ts && a->order < b->order);
}

static void push(struct merge *merge, struct node node)
{
    vec_reserve(&merge->heap, merge->heap.count + 1);

    size_t at = merge->heap.count++;
    struct node *heap = merge->heap.items;

    for (; at && before(&node, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = node;
}

static void replace_top(struct merge *merge, struct node node)
{
    struct node *heap = merge->heap.items;
    size_t count = merge->heap.count;
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && before(&heap[child + 1], &heap[child]);
        if (!before(&heap[child], &node))
            break;
        heap[at] = heap[child];
    }
    heap[at] = node;
}

static const struct timed *lane_head(const struct lane *lane)
{
    return lane->next < lane->bytes.count ? (const void *)(lane->bytes.items + lane->next) : NULL;
}

static void compact(struct lane *lane)
{
    lane->bytes.count -= lane->next;
    if (lane->next)
        memmove(lane->bytes.items, lane->bytes.items + lane->next, lane->bytes.count);
    lane->next = 0;
}

void merge_shed(struct merge *merge)
{
    for (int i = 0; i < merge->lane_count; i++) {
        compact(&merge->lanes[i]);
        vec_shrink(&merge->lanes[i].bytes);
    }
    vec_shrink(&merge->heap);
}

void merge_append(struct merge *merge, int number, const void *records, size_t size)
{
    struct lane *lane = &merge->lanes[number];
    size_t left = lane->bytes.count - lane->next;

    if (!size)
        return;
    if (lane->next > left)
        compact(lane);
    vec_append(&lane->bytes, records, size);
    if (!left)
        push(merge, (struct node){lane_head(lane)->ts, FIRST_LANE_ORDER + number});
}

void merge_insert(struct merge *merge, const void *record)
{
    const struct timed *timed = record;

    push(merge, (struct node){timed->ts, merge->inserted++,
                              memcpy(xrealloc(NULL, 1, timed->size), record, timed->size)});
}

const struct timed *merge_next(struct merge *merge, i64 limit, int *number)
{
    if (merge->given) {
        free(merge->given);
        merge->given = NULL;
    }
    if (!merge->heap.count || merge->heap.items[0].ts > limit)
        return NULL;

    struct node top = merge->heap.items[0];
    const struct timed *record = merge->given = top.single;
    const struct timed *following = NULL;

    *number = -1;
    if (!record) {
        *number = (int)(top.order - FIRST_LANE_ORDER);

        struct lane *lane = &merge->lanes[*number];

        record = lane_head(lane);
        lane->next += record->size;
        following = lane_head(lane);
    }
    if (following)
        replace_top(merge, (struct node){following->ts, top.order});
    else
        replace_top(merge, merge->heap.items[--merge->heap.count]);
    return record;
}
