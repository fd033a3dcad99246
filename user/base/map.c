/* Open addressing with linear probing, at most half full. */
#include "base/map.h"

#include <string.h>

#include "base/alloc.h"

#define LEAST_CAPACITY 16

static u64 mix(u64 value)
{
    unsigned __int128 product = (unsigned __int128)value * 0x9e3779b97f4a7c15ULL;

    return (u64)product ^ (u64)(product >> 64);
}

/* The entry with this key, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, u64 key)
{
    size_t mask = map->capacity - 1;
    size_t at = mix(key) & mask;

    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & mask;
    return &map->entries[at];
}

static void resize(struct map *map, size_t capacity)
{
    struct map old = *map;

    map->capacity = capacity;
    map->entries = xcalloc(map->capacity, sizeof(*map->entries));
    map_for_each (entry, &old)
        *probe(map, entry->key) = *entry;
    free(old.entries);
}

void *map_get(const struct map *map, u64 key)
{
    return map->count ? probe(map, key)->value : NULL;
}

void map_put(struct map *map, u64 key, void *value)
{
    if (map->count >= map->capacity / 2)
        resize(map, map->capacity ? map->capacity * 2 : LEAST_CAPACITY);

    struct map_entry *entry = probe(map, key);

    map->count += !entry->value;
    *entry = (struct map_entry){key, value};
}

void *map_remove(struct map *map, u64 key)
{
    struct map_entry *entry = map->count ? probe(map, key) : NULL;

    if (!entry || !entry->value)
        return NULL;

    void *value = entry->value;
    size_t mask = map->capacity - 1;
    size_t hole = entry - map->entries;

    /* Entries that probed past the hole move back into it, so there are no tombstones. */
    for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        if (((at - mix(map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].value = NULL;
    map->count--;
    return value;
}

void map_shrink(struct map *map)
{
    size_t capacity = map->capacity;

    while (capacity > LEAST_CAPACITY && capacity / 8 > map->count)
        capacity /= 2;
    if (capacity < map->capacity)
        resize(map, capacity);
}

void map_free(struct map *map, void (*free_value)(void *))
{
    if (free_value) {
        map_for_each (entry, map)
            free_value(entry->value);
    }
    free(map->entries);
    *map = (struct map){0};
}

u64 hash_bytes(const void *bytes, size_t size)
{
    const u8 *at = bytes;
    u64 hash = mix(size + 1);
    u64 word;

    for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
        memcpy(&word, at, sizeof(word));
        hash = mix(hash ^ word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *at++;
    return mix(hash ^ word);
}

struct interned {
    struct interned *same_hash;
    size_t size;
    char bytes[];
};

const void *intern_bytes(struct map *pool, const void *bytes, size_t size)
{
    u64 hash = hash_bytes(bytes, size);
    struct interned *first = map_get(pool, hash);
    struct interned *item;

    for (item = first; item; item = item->same_hash) {
        if (item->size == size && !memcmp(item->bytes, bytes, size))
            return item->bytes;
    }
    item = xcalloc(1, sizeof(*item) + size + 1);
    item->same_hash = first;
    item->size = size;
    memcpy(item->bytes, bytes, size);
    map_put(pool, hash, item);
    return item->bytes;
}

const char *intern(struct map *pool, const char *text)
{
    return intern_bytes(pool, text, strlen(text));
}

void intern_free(void *value)
{
    for (struct interned *item = value, *next; item; item = next) {
        next = item->same_hash;
        free(item);
    }
}
