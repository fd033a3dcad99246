/* A hash table from 64-bit keys to pointers, and interning on top of it. All zeros is empty. */
#pragma once

#include "types.h"

struct map_entry {
    u64 key;
    void *value; /* NULL in a free entry */
};

struct map {
    struct map_entry *entries;
    size_t capacity;
    size_t count;
};

void *map_get(const struct map *map, u64 key);

/* Adds or replaces. `value` is not NULL. */
void map_put(struct map *map, u64 key, void *value);

/* Returns the value that it took out, or NULL. */
void *map_remove(struct map *map, u64 key);

/* Gives back the room of one that is mostly empty. */
void map_shrink(struct map *map);

/* Frees the table, and each value with `free_value` if that is given. The map is then empty. */
void map_free(struct map *map, void (*free_value)(void *));

/* The body must not add or remove. */
// NOLINTBEGIN(bugprone-macro-parentheses): `entry` is declared
#define map_for_each(entry, map)                                           \
    for (struct map_entry *entry = (map)->entries;                         \
         (entry) && (entry) < (map)->entries + (map)->capacity; (entry)++) \
        if ((entry)->value)
// NOLINTEND(bugprone-macro-parentheses)

u64 hash_bytes(const void *bytes, size_t size);

/*
 * The one copy of these bytes in `pool`, aligned and followed by a zero byte, so that equal
 * contents have equal addresses. Free the pool with map_free(pool, intern_free).
 */
const void *intern_bytes(struct map *pool, const void *bytes, size_t size);
const char *intern(struct map *pool, const char *text);
void intern_free(void *value);
