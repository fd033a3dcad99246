#include "formats/trace/dat_pages.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"

#define BLOCK_PAGES 32
#define BLOCK_SIZE ((size_t)BLOCK_PAGES * DAT_PAGE_SIZE)

/* A record begins with 5 bits of type and 27 of time since the record before. */
#define TYPE_BITS 5
#define DELTA_BITS 27
#define TYPE_LONG_RECORD 0
#define TYPE_MAX_WORDS 28
#define TYPE_TIME_EXTEND 30

#define MISSED_EVENTS (1ULL << 31)
#define MISSED_COUNT_STORED (1ULL << 30)

struct page {
    u64 time;
    u64 commit; /* the bytes used, and the flags above */
    u8 data[DAT_PAGE_SIZE - DAT_PAGE_HEADER];
};

struct lane {
    struct page *block; /* NULL until the CPU's first record */
    size_t full;        /* the pages of `block` before the current one */
    size_t used;        /* of the current page */
    u64 time;
    bool missed;
    i64 missed_count;
    VEC(u32) spilled; /* the places of its earlier blocks in the file */
};

struct dat_pages {
    int fd;
    const char *folder;
    u32 blocks;
    int cpus;
    struct lane lanes[];
};

static int refuse_folder(const char *folder)
{
    return fail("cannot keep the events of trace.dat in %s until the end: %m; set TMPDIR to a "
                "folder with room",
                folder);
}

int dat_pages_new(struct dat_pages **pages, int cpus)
{
    /* /tmp is often memory. */
    const char *chosen = getenv("TMPDIR");
    const char *folder = chosen && *chosen ? chosen : "/var/tmp";
    char *path = xasprintf("%s/tidemark-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    int err = fd < 0 || unlink(path) ? refuse_folder(folder) : 0;

    free(path);
    if (err)
        return err;
    *pages = xcalloc(1, sizeof(**pages) + cpus * sizeof(struct lane));
    (*pages)->fd = fd;
    (*pages)->folder = folder;
    (*pages)->cpus = cpus;
    return 0;
}

void dat_pages_free(struct dat_pages *pages)
{
    for (int cpu = 0; cpu < pages->cpus; cpu++) {
        free(pages->lanes[cpu].block);
        vec_free(&pages->lanes[cpu].spilled);
    }
    close(pages->fd);
    free(pages);
}

static void seal_page(struct lane *lane)
{
    struct page *page = &lane->block[lane->full++];

    memset(page->data + lane->used, 0, sizeof(page->data) - lane->used);
    page->commit = lane->used | (lane->missed ? MISSED_EVENTS : 0);
    if (lane->missed && lane->missed_count >= 0) {
        page->commit |= MISSED_COUNT_STORED;
        memcpy(page->data + lane->used, &lane->missed_count, sizeof(i64));
    }
    lane->used = 0;
    lane->missed = false;
}

static int turn_page(struct dat_pages *pages, struct lane *lane)
{
    if (!lane->used)
        return 0;
    seal_page(lane);
    if (lane->full < BLOCK_PAGES)
        return 0;
    lane->full = 0;
    *vec_add(&lane->spilled) = pages->blocks++;
    /* A short write sets no errno, and means just this. */
    errno = ENOSPC;
    if (write(pages->fd, lane->block, BLOCK_SIZE) != BLOCK_SIZE)
        return refuse_folder(pages->folder);
    return 0;
}

static void put_word(struct lane *lane, u32 word)
{
    memcpy(lane->block[lane->full].data + lane->used, &word, sizeof(word));
    lane->used += sizeof(word);
}

int dat_pages_add(struct dat_pages *pages, int cpu, u64 time, const void *record, size_t size)
{
    struct lane *lane = &pages->lanes[cpu];
    /* A time extension, the longer kind of header, and the count of missed events. */
    size_t most = size + 4 * sizeof(u32) + sizeof(i64);

    if (!lane->block)
        lane->block = xcalloc(BLOCK_PAGES, sizeof(struct page));
    if (lane->used + most > sizeof(lane->block->data) && turn_page(pages, lane))
        return FAILED;
    if (!lane->used)
        lane->block[lane->full].time = lane->time = time;

    u64 delta = time - lane->time;

    if (delta >> DELTA_BITS) {
        put_word(lane, TYPE_TIME_EXTEND | (u32)delta << TYPE_BITS);
        put_word(lane, (u32)(delta >> DELTA_BITS));
        delta = 0;
    }
    if (size / sizeof(u32) <= TYPE_MAX_WORDS) {
        put_word(lane, size / sizeof(u32) | (u32)delta << TYPE_BITS);
    } else {
        put_word(lane, TYPE_LONG_RECORD | (u32)delta << TYPE_BITS);
        put_word(lane, size + sizeof(u32));
    }
    memcpy(lane->block[lane->full].data + lane->used, record, size);
    lane->used += size;
    lane->time = time;
    return 0;
}

int dat_pages_add_loss(struct dat_pages *pages, int cpu, i64 count)
{
    struct lane *lane = &pages->lanes[cpu];
    int err = turn_page(pages, lane);

    lane->missed = true;
    lane->missed_count = count;
    return err;
}

u64 dat_pages_size(const struct dat_pages *pages, int cpu)
{
    const struct lane *lane = &pages->lanes[cpu];

    return lane->spilled.count * BLOCK_SIZE + (lane->full + !!lane->used) * DAT_PAGE_SIZE;
}

int dat_pages_write(struct dat_pages *pages, int cpu, struct out *out)
{
    struct lane *lane = &pages->lanes[cpu];
    void *block = xcalloc(1, BLOCK_SIZE);
    int err = 0;

    for (size_t i = 0; i < lane->spilled.count && !err && !out->error; i++) {
        off_t place = (off_t)(lane->spilled.items[i] * BLOCK_SIZE);

        if (pread(pages->fd, block, BLOCK_SIZE, place) != BLOCK_SIZE)
            err = refuse_folder(pages->folder);
        else
            out_bytes(out, block, BLOCK_SIZE);
    }
    free(block);
    if (lane->used)
        seal_page(lane);
    if (lane->full && !err)
        out_bytes(out, lane->block, lane->full * DAT_PAGE_SIZE);
    return err;
}
