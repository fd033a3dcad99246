/* Numbers things from 1 in the order in which they are first seen, for formats that have tables. */
#pragma once

#include "base/map.h"

/* All zeros is empty. */
struct numbering {
    struct map pool;
    struct map numbers;
};

/* True when the key is new. */
INLINE bool number_of(struct numbering *numbering, const void *key, size_t size, i64 *number)
{
    u64 address = (u64)intern_bytes(&numbering->pool, key, size);

    *number = (i64)map_get(&numbering->numbers, address);
    if (*number)
        return false;
    *number = (i64)numbering->numbers.count + 1;
    map_put(&numbering->numbers, address, (void *)*number);
    return true;
}

INLINE void numbering_free(struct numbering *numbering)
{
    map_free(&numbering->numbers, NULL);
    map_free(&numbering->pool, intern_free);
}
