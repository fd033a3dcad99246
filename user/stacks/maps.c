#include "stacks/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "stacks/files.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_START_TIME = 22,
    STAT_MEMORY_SIZE = 23,
    STAT_END_CODE = 27,
    STAT_START_STACK = 28,
};

static FILE *open_text(int folder, const char *name)
{
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

    if (!file)
        handle_close(fd);
    return file;
}

static char *skip_field(char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

/* The link in map_files also leads to a deleted file, but following it takes privilege. */
static int pin_file(int folder, const struct maps *maps, const struct maps_area *area, u64 inode)
{
    struct stat status;
    char link[64];
    int handle;

    snprintf(link, sizeof(link), "map_files/%llx-%llx", area->start, area->end);
    handle = openat(folder, link, O_PATH | O_CLOEXEC);
    if (handle >= 0)
        return handle;
    handle = handle_in_root(maps->root, area->path);
    if (handle >= 0 && fstat(handle, &status) == 0 && status.st_ino == inode)
        return handle;
    handle_close(handle);
    return -1;
}

static void strip_suffix(char *text, const char *suffix)
{
    size_t length = strlen(text);

    if (length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0)
        text[length - strlen(suffix)] = 0;
}

/* "START-END rwxp OFFSET DEVICE INODE PATH" */
static void add_area(int folder, struct maps *maps, char *line)
{
    char *rights = skip_field(line);
    struct maps_area area = {.handle = -1};
    char *inode;
    char *path;

    if (strnlen(rights, 3) < 3 || rights[2] != 'x')
        return;
    area.start = strtoull(line, &line, 16);
    area.end = strtoull(line + 1, NULL, 16);
    area.offset = strtoull(skip_field(rights), NULL, 16);
    inode = skip_field(skip_field(skip_field(rights)));
    path = skip_field(inode);
    strip_suffix(path, "\n");
    strip_suffix(path, " (deleted)");
    if (*path == '/' || strcmp(path, "[vdso]") == 0)
        area.path = xstrdup(path);
    if (*path == '/')
        area.handle = pin_file(folder, maps, &area, strtoull(inode, NULL, 10));
    maps->generates_code |= rights[1] == 'w' || !*path;
    *vec_add(&maps->areas) = area;
}

static void read_areas(int folder, struct maps *maps)
{
    FILE *file = open_text(folder, "maps");
    size_t capacity = 0;
    char *line = NULL;

    if (!file)
        return;
    while (getline(&line, &capacity, file) > 0)
        add_area(folder, maps, line);
    free(line);
    fclose(file);
}

static void read_status(int folder, struct maps *maps)
{
    FILE *file = open_text(folder, "status");
    size_t capacity = 0;
    char *line = NULL;

    if (!file)
        return;
    while (getline(&line, &capacity, file) > 0) {
        const char *last = strrchr(line, '\t');

        /* The last columns are the id for file access, and the pid in the innermost namespace. */
        if (last && strncmp(line, "Uid:", 4) == 0)
            maps->uid = (u32)strtoul(last, NULL, 10);
        if (last && strncmp(line, "NStgid:", 7) == 0)
            maps->inner_pid = (i32)strtol(last, NULL, 10);
    }
    free(line);
    fclose(file);
}

static bool read_stat(int folder, u64 fields[STAT_START_STACK + 1])
{
    FILE *file = open_text(folder, "stat");
    char text[1024];
    char *field;

    if (!file)
        return false;
    text[fread(text, 1, sizeof(text) - 1, file)] = 0;
    fclose(file);
    field = strrchr(text, ')');
    for (int i = STAT_STATE; field && i <= STAT_START_STACK; i++) {
        field = skip_field(field);
        fields[i] = strtoull(field, NULL, 10);
    }
    return field != NULL;
}

/* Returns 0, EACCES or ESRCH. */
static int fill_maps(int folder, struct maps *maps, const struct image *image)
{
    u64 fields[STAT_START_STACK + 1];
    bool refused;

    maps->root = openat(folder, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    refused = maps->root < 0 && (errno == EACCES || errno == EPERM);
    read_areas(folder, maps);
    /* A process that has just gone is refused in the same words, but then has no memory. */
    if (!read_stat(folder, fields) || !fields[STAT_MEMORY_SIZE])
        return ESRCH;
    /* Checked afterwards: an exec or exit while the areas were read has spoilt them. */
    if (!maps->areas.count || (image && (fields[STAT_END_CODE] != image->end_code ||
                                         fields[STAT_START_STACK] != image->start_stack)))
        return refused ? EACCES : ESRCH;
    maps->started_realtime_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) +
                                (i64)fields[STAT_START_TIME] * (SECOND / sysconf(_SC_CLK_TCK));
    read_status(folder, maps);
    return 0;
}

static struct maps *read_through(i32 pid, i32 tid, const struct image *image)
{
    struct maps *maps = xcalloc(1, sizeof(*maps));
    char path[32];
    int folder;
    int error;

    *maps = (struct maps){pid, image ? image->id : 0, .root = -1, .inner_pid = pid};
    snprintf(path, sizeof(path), "/proc/%d", tid);
    folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    error = folder < 0 ? ESRCH : fill_maps(folder, maps, image);
    handle_close(folder);
    if (!error)
        return maps;
    maps_free(maps);
    errno = error;
    return NULL;
}

struct maps *maps_of(i32 pid, const struct image *image)
{
    return read_through(pid, pid, image);
}

struct maps *maps_read(const struct maps_source *source)
{
    struct maps *maps = maps_of(source->pid, &source->image);

    if (maps || errno == EACCES)
        return maps;
    /* A process whose first thread has exited shows its memory only through the others. */
    if (source->tid > 0 && source->tid != source->pid)
        maps = read_through(source->pid, source->tid, &source->image);
    /* Between fork and exec, which may have come by now, it was a copy of its parent. */
    if (!maps && source->ppid > 0)
        maps = read_through(source->pid, source->ppid, &source->image);
    return maps;
}

static char *listed_path(const struct listed_area *listed)
{
    size_t size = min_i64(listed->path_size, sizeof(listed->path));
    char *path = xcalloc(1, size + 1);

    for (size_t at = 0, length; at < size; at += length + 1) {
        length = strnlen(listed->path + at, size - at - 1);
        path[size - at - length - 1] = '/';
        memcpy(path + size - at - length, listed->path + at, length);
    }
    return path;
}

static int pin_listed(int root, const char *path, const struct listed_area *listed)
{
    int handle = handle_in_root(root, path);
    struct stat status;

    if (handle >= 0 && fstat(handle, &status) == 0 && status.st_ino == listed->inode &&
        status.st_size == listed->file_size)
        return handle;
    handle_close(handle);
    return -1;
}

static void add_listed(struct maps *maps, const struct listed_area *listed, int own_root)
{
    struct maps_area area = {listed->start, listed->end, listed->offset, .handle = -1};

    if (listed->is_vdso) {
        area.path = xstrdup("[vdso]");
    } else if (listed->path_size) {
        area.path = listed_path(listed);
        area.handle = pin_listed(maps->root, area.path, listed);
        if (area.handle < 0)
            area.handle = pin_listed(own_root, area.path, listed);
    }
    *vec_add(&maps->areas) = area;
}

struct maps *maps_from_listing(const struct stack_record *record)
{
    const struct code_listing *listing = (const void *)record->bytes;
    struct maps *maps;
    char path[32];
    int own_root;

    if (!listing->areas[0].end)
        return NULL;
    maps = xcalloc(1, sizeof(*maps));
    snprintf(path, sizeof(path), "/proc/%d/root", listing->ppid);
    *maps =
        (struct maps){record->pid, record->image.id, open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)};
    own_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (size_t i = 0; i < LISTED_AREAS && listing->areas[i].end; i++)
        add_listed(maps, &listing->areas[i], own_root);
    handle_close(own_root);
    return maps;
}

void maps_free(struct maps *maps)
{
    if (!maps)
        return;
    vec_for_each (area, &maps->areas) {
        free(area->path);
        handle_close(area->handle);
    }
    vec_free(&maps->areas);
    handle_close(maps->root);
    free(maps);
}
