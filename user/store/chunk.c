#include "store/chunk.h"

#include <endian.h>

#define ZLIB_CONST
#include <zlib.h>

struct stored_header {
    char marker[CHUNK_MARKER_SIZE];
    u8 kind;
    u8 flags;
    u16 open_gaps;
    u32 size;
    u32 checksum;
    u64 first_ts;
    u64 last_ts;
    u64 serial;
    u64 keyframe;
    u64 realtime_offset_ns;
    u64 boottime_offset_ns;
    u32 events;
    u32 header_checksum;
};
_Static_assert(sizeof(struct stored_header) == CHUNK_HEADER_SIZE, "the header has no padding");

struct packer {
    u32 salt;
    z_stream zlib;
    byte_list packed;
    byte_list bytes;
};

/* Searching for repeats is the slow part of deflate, so it is done only where there are some. */
static const struct {
    int level;
    int strategy;
} methods[COLUMN_COUNT] = {
    [COLUMN_HEADS] = {1, Z_DEFAULT_STRATEGY},
    [COLUMN_TIMES] = {1, Z_RLE},
    [COLUMN_GROWTH] = {1, Z_RLE},
    [COLUMN_LOW_BYTES] = {0, Z_DEFAULT_STRATEGY},
    [COLUMN_RECORDS] = {1, Z_DEFAULT_STRATEGY},
    [COLUMN_THREADS] = {1, Z_DEFAULT_STRATEGY},
    [COLUMN_STACKS] = {3, Z_DEFAULT_STRATEGY},
};

void file_header_write(u8 bytes[FILE_HEADER_SIZE], u32 salt)
{
    const u32 words[] = {htole32(FORMAT_VERSION), htole32(salt)};
    static const u8 magic[FORMAT_MAGIC_SIZE] = FORMAT_MAGIC;

    memcpy(bytes, magic, sizeof(magic));
    memcpy(bytes + FORMAT_MAGIC_SIZE, words, sizeof(words));
}

bool file_header_read(const u8 bytes[FILE_HEADER_SIZE], u32 *version, u32 *salt)
{
    u32 words[2];

    memcpy(words, bytes + FORMAT_MAGIC_SIZE, sizeof(words));
    *version = le32toh(words[0]);
    *salt = le32toh(words[1]);
    return memcmp(bytes, FORMAT_MAGIC, FORMAT_MAGIC_SIZE) == 0;
}

static u32 header_checksum(const struct stored_header *stored, u32 salt)
{
    return crc32(salt, (const u8 *)stored, offsetof(struct stored_header, header_checksum));
}

static void chunk_header_write(u8 *bytes, const struct chunk_header *header, u32 salt)
{
    struct stored_header stored = {
        .marker = CHUNK_MARKER,
        .kind = header->kind,
        .flags = header->flags,
        .open_gaps = htole16(header->open_gaps),
        .size = htole32(header->size),
        .checksum = htole32(header->checksum),
        .first_ts = htole64(header->first_ts),
        .last_ts = htole64(header->last_ts),
        .serial = htole64(header->serial),
        .keyframe = htole64(header->keyframe),
        .realtime_offset_ns = htole64(header->realtime_offset_ns),
        .boottime_offset_ns = htole64(header->boottime_offset_ns),
        .events = htole32(header->events),
    };

    stored.header_checksum = htole32(header_checksum(&stored, salt));
    memcpy(bytes, &stored, sizeof(stored));
}

static bool within(i64 value, i64 low, i64 high)
{
    return value >= low && value <= high;
}

bool chunk_header_read(struct chunk_header *header, const u8 bytes[CHUNK_HEADER_SIZE], u32 salt)
{
    struct stored_header stored;

    memcpy(&stored, bytes, sizeof(stored));
    if (memcmp(stored.marker, CHUNK_MARKER, CHUNK_MARKER_SIZE) != 0 ||
        le32toh(stored.header_checksum) != header_checksum(&stored, salt))
        return false;
    *header = (struct chunk_header){
        .kind = stored.kind,
        .flags = stored.flags,
        .open_gaps = le16toh(stored.open_gaps),
        .size = le32toh(stored.size),
        .checksum = le32toh(stored.checksum),
        .events = le32toh(stored.events),
        .first_ts = le64toh(stored.first_ts),
        .last_ts = le64toh(stored.last_ts),
        .serial = le64toh(stored.serial),
        .keyframe = le64toh(stored.keyframe),
        .realtime_offset_ns = le64toh(stored.realtime_offset_ns),
        .boottime_offset_ns = le64toh(stored.boottime_offset_ns),
    };
    return header->size <= CHUNK_SIZE_LIMIT && within(header->first_ts, -TIME_LIMIT, TIME_LIMIT) &&
           within(header->last_ts, header->first_ts, TIME_LIMIT) &&
           within(header->serial, 0, COUNT_LIMIT) && header->keyframe <= 0 &&
           header->open_gaps <= CPU_LIMIT &&
           within(header->realtime_offset_ns, -TIME_LIMIT, OFFSET_LIMIT) &&
           within(header->boottime_offset_ns, -TIME_LIMIT, OFFSET_LIMIT);
}

bool chunk_is_sound(const struct chunk *chunk)
{
    return chunk->header.checksum == crc32(0, chunk->bytes + CHUNK_HEADER_SIZE, chunk->header.size);
}

static void *zlib_alloc(void *context, unsigned count, unsigned size)
{
    return xrealloc(NULL, count, size);
}

static void zlib_free(void *context, void *memory)
{
    free(memory);
}

struct packer *packer_new(u32 salt)
{
    struct packer *packer = xcalloc(1, sizeof(*packer));

    packer->salt = salt;
    packer->zlib = (z_stream){.zalloc = zlib_alloc, .zfree = zlib_free};
    deflateInit(&packer->zlib, 1);
    return packer;
}

void packer_free(struct packer *packer)
{
    if (!packer)
        return;
    deflateEnd(&packer->zlib);
    vec_free(&packer->packed);
    vec_free(&packer->bytes);
    free(packer);
}

static void pack_column(struct packer *packer, enum column id, const byte_list *column)
{
    z_stream *zlib = &packer->zlib;

    deflateReset(zlib);
    vec_reserve(&packer->packed, deflateBound(NULL, column->count));
    zlib->next_out = packer->packed.items;
    zlib->avail_out = packer->packed.capacity;
    deflateParams(zlib, methods[id].level, methods[id].strategy);
    zlib->next_in = column->items;
    zlib->avail_in = column->count;
    deflate(zlib, Z_FINISH);

    put_varint(&packer->bytes, id);
    put_varint(&packer->bytes, column->count);
    put_varint(&packer->bytes, zlib->total_out);
    put_bytes(&packer->bytes, packer->packed.items, zlib->total_out);
}

struct chunk chunk_pack(struct packer *packer, const struct chunk_header *header,
                        const byte_list columns[COLUMN_COUNT])
{
    byte_list *bytes = &packer->bytes;
    struct chunk chunk = {.header = *header};

    vec_reserve(bytes, CHUNK_HEADER_SIZE);
    bytes->count = CHUNK_HEADER_SIZE;
    for (int id = 0; id < COLUMN_COUNT; id++)
        if (columns[id].count)
            pack_column(packer, id, &columns[id]);
    chunk.bytes = bytes->items;
    chunk.size = bytes->count;
    chunk.header.size = chunk.size - CHUNK_HEADER_SIZE;
    chunk.header.checksum = crc32(0, chunk.bytes + CHUNK_HEADER_SIZE, chunk.header.size);
    chunk_header_write(bytes->items, &chunk.header, packer->salt);
    return chunk;
}

static bool unpack_column(byte_list *column, size_t size, struct cursor packed)
{
    vec_reserve(column, size + 1);

    z_stream zlib = {
        .next_in = packed.at,
        .avail_in = packed.end - packed.at,
        .next_out = column->items,
        .avail_out = size,
        .zalloc = zlib_alloc,
        .zfree = zlib_free,
    };

    inflateInit(&zlib);
    /* The chunk's own checksum has covered these bytes. */
    inflateValidate(&zlib, false);

    bool sound = inflate(&zlib, Z_FINISH) == Z_STREAM_END && !zlib.avail_out;

    inflateEnd(&zlib);
    column->count = sound ? size : 0;
    return sound;
}

bool chunk_unpack(const struct chunk *chunk, unsigned wanted, byte_list columns[COLUMN_COUNT])
{
    struct cursor payload = cursor_over(chunk->bytes + CHUNK_HEADER_SIZE, chunk->header.size);
    u64 room = CHUNK_SIZE_LIMIT;

    for (int id = 0; id < COLUMN_COUNT; id++)
        columns[id].count = 0;
    while (cursor_has_more(&payload)) {
        u64 id = take_varint(&payload);
        u64 size = take_varint(&payload);
        struct cursor packed = take_span(&payload, take_varint(&payload));

        if (payload.bad || size > room)
            return false;
        room -= size;
        if (id < COLUMN_COUNT && wanted >> id & 1 && !unpack_column(&columns[id], size, packed))
            return false;
    }
    return true;
}

void columns_free(byte_list columns[COLUMN_COUNT])
{
    for (int id = 0; id < COLUMN_COUNT; id++)
        vec_free(&columns[id]);
}
