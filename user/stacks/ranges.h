/* A table of address ranges, filled once and then searched. All zeros is empty. */
#pragma once

#include "base/alloc.h"
#include "types.h"

struct range {
    u64 start;
    u64 end;
    u64 value; /* of ranges that start together, the one with the greatest is found */
};

typedef VEC(struct range) range_list;

void ranges_add(range_list *ranges, u64 start, u64 end, u64 value);
void ranges_sort(range_list *ranges);

/* The last range that starts at or before `address`, wherever it ends; or NULL. */
const struct range *ranges_before(const range_list *ranges, u64 address);

/* The range that holds `address`, or NULL. */
const struct range *ranges_find(const range_list *ranges, u64 address);
