#include "store/lookahead.h"

#include <pthread.h>
#include <unistd.h>

/* A chunk smaller than this is inflated sooner than a thread starts. */
#define WORTHWHILE_SIZE 32768

struct lookahead {
    int fd;
    u32 salt;
    pthread_t thread;
    bool running;
    /* The thread's, while it runs. */
    i64 offset;
    unsigned wanted;
    bool unpacked;
    byte_list bytes;
    byte_list columns[COLUMN_COUNT];
};

struct lookahead *lookahead_new(int fd, u32 salt)
{
    struct lookahead *lookahead = xcalloc(1, sizeof(*lookahead));

    lookahead->fd = fd;
    lookahead->salt = salt;
    return lookahead;
}

static void join(struct lookahead *lookahead)
{
    if (lookahead->running)
        pthread_join(lookahead->thread, NULL);
    lookahead->running = false;
}

void lookahead_free(struct lookahead *lookahead)
{
    if (!lookahead)
        return;
    join(lookahead);
    vec_free(&lookahead->bytes);
    columns_free(lookahead->columns);
    free(lookahead);
}

static bool load(struct lookahead *lookahead, size_t size)
{
    vec_reserve(&lookahead->bytes, size);
    return pread(lookahead->fd, lookahead->bytes.items, size, lookahead->offset) == (ssize_t)size;
}

/* What goes wrong here is left for the reader to find again, and to report. */
static void *unpack_next(void *context)
{
    struct lookahead *lookahead = context;
    struct chunk chunk = {0};

    while (chunk.header.kind != CHUNK_EVENTS) {
        lookahead->offset += chunk.size;
        if (!load(lookahead, CHUNK_HEADER_SIZE) ||
            !chunk_header_read(&chunk.header, lookahead->bytes.items, lookahead->salt))
            return NULL;
        chunk.size = CHUNK_HEADER_SIZE + chunk.header.size;
    }
    if (!load(lookahead, chunk.size))
        return NULL;
    chunk.bytes = lookahead->bytes.items;
    lookahead->unpacked =
        chunk_is_sound(&chunk) && chunk_unpack(&chunk, lookahead->wanted, lookahead->columns);
    return NULL;
}

bool lookahead_unpack(struct lookahead *lookahead, const struct chunk *chunk, i64 end,
                      unsigned wanted, byte_list columns[COLUMN_COUNT])
{
    join(lookahead);

    bool ready =
        lookahead->unpacked && memcmp(lookahead->bytes.items, chunk->bytes, CHUNK_HEADER_SIZE) == 0;

    for (int id = 0; ready && id < COLUMN_COUNT; id++) {
        byte_list spare = columns[id];

        columns[id] = lookahead->columns[id];
        lookahead->columns[id] = spare;
    }
    lookahead->offset = end;
    lookahead->wanted = wanted;
    lookahead->unpacked = false;
    if (chunk->header.kind == CHUNK_EVENTS && chunk->size >= WORTHWHILE_SIZE)
        lookahead->running = !pthread_create(&lookahead->thread, NULL, unpack_next, lookahead);
    return ready || chunk_unpack(chunk, wanted, columns);
}
