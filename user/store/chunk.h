/* Chunks: a checksummed header, and columns that are each compressed on their own. */
#pragma once

#include "store/bytes.h"
#include "store/format.h"

struct chunk_header {
    u8 kind;
    u8 flags;
    u16 open_gaps; /* at first_ts */
    u32 size;      /* of the payload */
    u32 checksum;
    u32 events;
    i64 first_ts;
    i64 last_ts;
    i64 serial;   /* the number of events before it */
    i64 keyframe; /* from this header to that of the latest keyframe, or of the first chunk */
    i64 realtime_offset_ns;
    i64 boottime_offset_ns;
};

/* A whole chunk as it is in the file. */
struct chunk {
    struct chunk_header header;
    const u8 *bytes;
    size_t size;
};

void file_header_write(u8 bytes[FILE_HEADER_SIZE], u32 salt);

/* Returns false without the magic. */
bool file_header_read(const u8 bytes[FILE_HEADER_SIZE], u32 *version, u32 *salt);

/* Returns false unless it is a sound header of the recording that has this salt. */
bool chunk_header_read(struct chunk_header *header, const u8 bytes[CHUNK_HEADER_SIZE], u32 salt);

bool chunk_is_sound(const struct chunk *chunk);

struct packer;

struct packer *packer_new(u32 salt);
void packer_free(struct packer *packer);

/* Fills in the size and checksum. The result is valid until the next call. */
struct chunk chunk_pack(struct packer *packer, const struct chunk_header *header,
                        const byte_list columns[COLUMN_COUNT]);

/* Inflates the columns whose bit is in `wanted`, and empties the rest. False if it is malformed. */
bool chunk_unpack(const struct chunk *chunk, unsigned wanted, byte_list columns[COLUMN_COUNT]);

void columns_free(byte_list columns[COLUMN_COUNT]);
