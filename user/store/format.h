/*
 * The constants of the file format. docs/recording-format.md specifies it: change both or neither.
 */
#pragma once

#include "types.h"

#define FORMAT_MAGIC "\x89TMK\r\n\x1a\n"
#define FORMAT_MAGIC_SIZE 8
#define FORMAT_VERSION 1

/* The magic, the version and the salt. */
#define FILE_HEADER_SIZE 16

#define CHUNK_MARKER "\xf5TMC"
#define CHUNK_MARKER_SIZE 4
#define CHUNK_HEADER_SIZE 72

/* Limits that a reader enforces. They keep a hostile file's arithmetic and memory in bounds. */
#define CHUNK_SIZE_LIMIT (16 << 20)
#define TIME_LIMIT (1LL << 59)
#define OFFSET_LIMIT (3LL << 61)
#define COUNT_LIMIT (1LL << 56)
#define TABLE_LIMIT (1 << 19)
#define CPU_LIMIT 8192
#define STACK_DEPTH_LIMIT 65536
#define TEXT_LIMIT 65535

enum chunk_kind {
    CHUNK_RUN = 1,
    CHUNK_EVENTS = 2,
    CHUNK_KEYFRAME = 3,
    CHUNK_END = 4,
};

enum chunk_flag {
    /* A keyframe of many threads takes several chunks. */
    KEYFRAME_FIRST = 1 << 0,
    KEYFRAME_LAST = 1 << 1,
    /* The run ended here, so every thread has had a last EVENT_PRESENT. */
    END_AFTER_PRESENT = 1 << 2,
};

enum column {
    COLUMN_HEADS,
    COLUMN_TIMES,
    COLUMN_GROWTH,
    COLUMN_LOW_BYTES,
    COLUMN_RECORDS,
    COLUMN_THREADS,
    COLUMN_STACKS,
    COLUMN_COUNT,
};

/* An event's first byte. Below HEAD_WAKE it is the code of an event that has a record. */
enum head {
    HEAD_SWITCH = 0x80,
    HEAD_SWITCH_CPU = 0x40,
    HEAD_SWITCH_PREV = 0x20,
    HEAD_SWITCH_EXTRA = 0x10,
    HEAD_SWITCH_VOLUNTARY = 0x08,
    HEAD_SWITCH_STATE = 0x07,

    HEAD_WAKE = 0x40,
    HEAD_WAKE_RESERVED = 0x30,
    HEAD_WAKE_CPU = 0x08,
    HEAD_WAKE_WAKER = 0x04,
    HEAD_WAKE_CONTEXT = 0x03,
};

/* A reference to a thread in the chunk's table, or to a frame among its stacks. */
enum reference {
    REF_NONE,
    REF_NEW,   /* the first that has not been referred to yet */
    REF_FIRST, /* plus its place */
};
