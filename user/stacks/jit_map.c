#include "stacks/jit_map.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "stacks/demangle.h"
#include "stacks/files.h"

#define MAX_FILE_BYTES (256LL << 20)

/*
 * The file grows while it is searched, and later lines override earlier ones. So an entry goes in a
 * hash table, on the level whose cells are just wider than it, where it touches two cells at most.
 */
#define LEVELS 7
#define CELL_SHIFT(level) (8 + 4 * (level))

struct jit_entry {
    u64 start;
    u64 end;
    size_t serial;
    struct jit_entry *older[2]; /* in its first cell and in its second */
    char name[];
};

struct jit_map {
    struct map cells; /* the newest entry of each */
    VEC(struct jit_entry *) entries;
    char line[MAX_NAME];
    size_t line_length;
    /* The file so far. */
    ino_t inode;
    off_t offset;
    i64 checked_ns;
};

struct jit_map *jit_map_new(void)
{
    return xcalloc(1, sizeof(struct jit_map));
}

static void clear(struct jit_map *map)
{
    vec_for_each (entry, &map->entries)
        free(*entry);
    vec_free(&map->entries);
    map_free(&map->cells, NULL);
    map->line_length = 0;
    map->offset = 0;
}

void jit_map_free(struct jit_map *map)
{
    if (map)
        clear(map);
    free(map);
}

static u64 cell_key(u64 address, int level)
{
    return (address >> CELL_SHIFT(level)) * LEVELS + level;
}

static void add_entry(struct jit_map *map, u64 start, u64 size, const char *name)
{
    size_t name_size = strlen(name) + 1;
    struct jit_entry *entry;
    int level = 0;

    while (level < LEVELS && size > 1ULL << CELL_SHIFT(level))
        level++;
    if (level == LEVELS || start + size <= start)
        return;
    entry = xcalloc(1, sizeof(*entry) + name_size);
    *entry = (struct jit_entry){start, start + size, map->entries.count};
    memcpy(entry->name, name, name_size);
    *vec_add(&map->entries) = entry;
    const u64 keys[] = {cell_key(start, level), cell_key(entry->end - 1, level)};

    for (int i = 0; i <= (keys[0] != keys[1]); i++) {
        entry->older[i] = map_get(&map->cells, keys[i]);
        map_put(&map->cells, keys[i], entry);
    }
}

/* With or without 0x. */
static bool read_number(char **text, u64 *value)
{
    *text += strspn(*text, " \t");
    if (!isxdigit((unsigned char)**text))
        return false;
    *value = strtoull(*text, text, 16);
    return isblank((unsigned char)**text);
}

static void end_line(struct jit_map *map)
{
    char *text = map->line;
    u64 start;
    u64 size;

    while (map->line_length && isspace((unsigned char)text[map->line_length - 1]))
        map->line_length--;
    text[map->line_length] = 0;
    map->line_length = 0;
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        text += 3;
    if (!read_number(&text, &start) || !read_number(&text, &size))
        return;
    text += strspn(text, " \t");
    if (*text)
        add_entry(map, start, size, text);
}

void jit_map_parse(struct jit_map *map, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\n')
            end_line(map);
        else if (map->line_length < sizeof(map->line) - 1)
            map->line[map->line_length++] = text[i];
    }
}

/* Anyone can write in /tmp, and an earlier process of the same pid may have left its file. */
static bool belongs_to(const struct stat *status, const struct maps *maps)
{
    return (status->st_uid == maps->uid || status->st_uid == 0) &&
           (status->st_mtim.tv_sec + 2) >= maps->started_realtime_ns / SECOND;
}

static void read_rest(struct jit_map *map, int fd, const struct stat *status)
{
    char block[1 << 16];
    ssize_t size;

    if (status->st_ino != map->inode || status->st_size < map->offset)
        clear(map);
    map->inode = status->st_ino;
    while (map->offset < min_i64(status->st_size, MAX_FILE_BYTES) &&
           (size = pread(fd, block, sizeof(block), map->offset)) > 0) {
        jit_map_parse(map, block, size);
        map->offset += size;
    }
}

void jit_map_refresh(struct jit_map *map, const struct maps *maps, i64 since_ns)
{
    struct stat status;
    char path[32];
    int fd;

    if (map->checked_ns > since_ns)
        return;
    map->checked_ns = now_ns();
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", maps->inner_pid);
    fd = handle_open(handle_in_root(maps->root, path));
    if (fd >= 0 && fstat(fd, &status) == 0 && belongs_to(&status, maps))
        read_rest(map, fd, &status);
    handle_close(fd);
}

const char *jit_map_find(const struct jit_map *map, u64 address)
{
    const struct jit_entry *newest = NULL;

    for (int level = 0; level < LEVELS; level++) {
        u64 key = cell_key(address, level);
        const struct jit_entry *entry = map_get(&map->cells, key);

        while (entry && (address < entry->start || address >= entry->end))
            entry = entry->older[cell_key(entry->start, level) != key];
        if (entry && (!newest || entry->serial > newest->serial))
            newest = entry;
    }
    return newest ? newest->name : NULL;
}
