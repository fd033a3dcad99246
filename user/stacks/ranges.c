#include "stacks/ranges.h"

/* How many ranges may lie inside another without hiding it. */
#define MAX_NESTED 8

void ranges_add(range_list *ranges, u64 start, u64 end, u64 value)
{
    *vec_add(ranges) = (struct range){start, end, value};
}

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left;
    const struct range *b = right;

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

void ranges_sort(range_list *ranges)
{
    if (ranges->count)
        qsort(ranges->items, ranges->count, sizeof(struct range), compare_ranges);
}

const struct range *ranges_before(const range_list *ranges, u64 address)
{
    size_t low = 0;
    size_t high = ranges->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &ranges->items[low - 1] : NULL;
}

const struct range *ranges_find(const range_list *ranges, u64 address)
{
    const struct range *range = ranges_before(ranges, address);

    for (int i = 0; range && i <= MAX_NESTED; i++) {
        if (address < range->end)
            return range;
        range = range > ranges->items ? range - 1 : NULL;
    }
    return NULL;
}
