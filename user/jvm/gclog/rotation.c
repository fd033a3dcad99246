#include "jvm/gclog/rotation.h"

#include <unistd.h>

#include "jvm/gclog/decorators.h"
#include "jvm/gclog/unified.h"

#define HEAD_LINES 200
#define TAIL_SIZE 16384

/* HotSpot's own limit on filecount. */
#define MAX_FILES 1000

/* Threads stamp their lines before they take turns to write them. */
#define DISORDER_NS (50 * MILLISECOND)

static bool is_stamped(struct stamp stamp)
{
    return stamp.wall_ns != UNMEASURED || stamp.uptime_ns != UNMEASURED;
}

bool extent_of(const char *path, struct extent *extent)
{
    struct lines *lines;
    struct scan line;

    *extent = (struct extent){NO_STAMP, NO_STAMP};
    if (!strcmp(path, "-") || stat(path, &extent->status) || !S_ISREG(extent->status.st_mode) ||
        lines_open(&lines, path))
        return false;
    extent->status = *lines_status(lines);
    for (i64 count = 0, size = 0; lines_next(lines, &line) > 0; count++) {
        struct stamp stamp = decorators_parse(line).stamp;

        if (is_stamped(stamp))
            extent->last = stamp;
        if (!is_stamped(extent->first))
            extent->first = stamp;
        extent->greets |= count < HEAD_LINES && unified_is_greeting(line);
        size += (i64)scan_size(line);
        if (count == HEAD_LINES)
            lines_seek_end(lines, TAIL_SIZE);
        if (size > LINES_BUFFER_SIZE && !is_stamped(extent->first))
            break;
    }
    extent->grew = lseek(lines_fd(lines), 0, SEEK_CUR) > extent->status.st_size;
    lines_close(lines);
    return true;
}

struct file {
    char *path;
    struct extent extent;
};

typedef VEC(struct file) file_list;

/* The numbers are padded to the width of the highest, and used from 0 up. */
static file_list list_rotated(const char *path)
{
    file_list files = {0};

    for (int width = 1; width <= 3 && !files.count; width++) {
        for (int number = 0, missing = 0; number < MAX_FILES && missing < 10; number++) {
            struct file file = {xasprintf("%s.%0*d", path, width, number)};

            if (extent_of(file.path, &file.extent)) {
                *vec_add(&files) = file;
                missing = 0;
            } else {
                free(file.path);
                missing++;
            }
        }
    }
    return files;
}

static void free_files(file_list *files)
{
    vec_for_each (file, files)
        free(file->path);
    vec_free(files);
}

static i64 time_of(struct stamp stamp)
{
    return stamp.wall_ns != UNMEASURED ? stamp.wall_ns : stamp.uptime_ns;
}

/* Whether one JVM could have written `later` after `earlier`. */
static bool precedes(const struct extent *earlier, const struct extent *later)
{
    struct stamp end = earlier->last;
    struct stamp start = later->first;

    if (later->greets || !is_stamped(end) || !is_stamped(start) ||
        (end.wall_ns == UNMEASURED) != (start.wall_ns == UNMEASURED) ||
        time_of(end) > time_of(later->last))
        return false;
    if (end.uptime_ns != UNMEASURED && start.uptime_ns != UNMEASURED &&
        (end.uptime_ns > start.uptime_ns + DISORDER_NS ||
         earlier->first.uptime_ns > start.uptime_ns))
        return false;
    return time_of(end) <= time_of(start) + DISORDER_NS &&
           time_of(earlier->first) <= time_of(start);
}

i64 extent_modified_ns(const struct extent *extent)
{
    return clamp_i64(extent->status.st_mtim.tv_sec, 0, SCAN_MAX_TIME / SECOND) * SECOND +
           extent->status.st_mtim.tv_nsec;
}

static bool is_older(const struct extent *a, const struct extent *b)
{
    return extent_modified_ns(a) < extent_modified_ns(b);
}

/* The file that was rotated last: the one that ends nearest to where the current one begins. */
static const struct file *find_latest(const file_list *files, const struct extent *current)
{
    const struct file *best = NULL;
    i64 best_gap_ns = 0;

    vec_for_each (file, files) {
        i64 gap_ns = 0;

        if (precedes(&file->extent, current))
            gap_ns = llabs(time_of(current->first) - time_of(file->extent.last));
        else if (current->status.st_size)
            continue;
        if (!best || gap_ns < best_gap_ns ||
            (gap_ns == best_gap_ns && !is_older(&file->extent, &best->extent))) {
            best = file;
            best_gap_ns = gap_ns;
        }
    }
    return best;
}

static const struct file *step(const file_list *files, const struct file *file, size_t places)
{
    return &files->items[(file - files->items + places) % files->count];
}

/* HotSpot's numbers rise with time, and logrotate's fall. */
static size_t stride_back(const file_list *files, const struct file *latest)
{
    const struct extent *lower = &step(files, latest, files->count - 1)->extent;
    const struct extent *higher = &step(files, latest, 1)->extent;
    bool falling = precedes(higher, &latest->extent) &&
                   time_of(higher->last) > time_of(lower->last) && latest == files->items &&
                   latest->path[strlen(latest->path) - 1] == '1';

    return falling ? 1 : files->count - 1;
}

void rotation_before(const char *path, text_list *paths)
{
    struct extent current;

    if (!extent_of(path, &current))
        return;

    file_list files = list_rotated(path);
    const struct file *latest = find_latest(&files, &current);
    size_t stride = latest ? stride_back(&files, latest) : 0;
    size_t count = latest != NULL;

    while (latest && count < files.count &&
           precedes(&step(&files, latest, count * stride)->extent,
                    &step(&files, latest, (count - 1) * stride)->extent))
        count++;
    while (count--)
        *vec_add(paths) = xstrdup(step(&files, latest, count * stride)->path);
    free_files(&files);
}
