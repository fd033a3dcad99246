/* The sound chunks of a file or a pipe, in order, and finding one by its time. */
#pragma once

#include "base/log.h"
#include "store/chunk.h"
#include "store/moment.h"

struct input;

/* "-" is standard input. Returns 0, FAILED or BAD_USAGE. */
int input_open(struct input **result, const char *path);
void input_close(struct input *input);
const char *input_name(const struct input *input);

enum input_result {
    INPUT_FAILED = FAILED,
    INPUT_NOT_YET,
    INPUT_CHUNK,
    INPUT_END,
    INPUT_STOPPED,
};

/* The chunk is valid until the next call. */
enum input_result input_next(struct input *input, struct chunk *chunk, int timeout_ms);

/* As chunk_unpack(), for the chunk last given. `wanted` is the same in every call. */
bool input_unpack(struct input *input, const struct chunk *chunk, unsigned wanted,
                  byte_list columns[COLUMN_COUNT]);

/* No more chunks will be read: frees the buffers. */
void input_finish(struct input *input);

/* Whether a signal has ended the reading. */
bool input_is_stopped(struct input *input);

struct damage {
    i64 offset;
    i64 size;
};

/* What was skipped since the last call; `size` is 0 for nothing. A cut-off end is no damage. */
struct damage input_take_damage(struct input *input);

/* Counts the chunk last given as damage. */
void input_reject(struct input *input);

/* The bytes of a file that follow the chunk last given; 0 for a pipe. */
i64 input_remaining(const struct input *input);

/* The time at which a file ends, or UNMEASURED for a pipe. Call it after the first chunk. */
i64 input_end_ts(struct input *input);

/* Goes to the last keyframe before a moment. Returns false if it stays where it is. */
bool input_seek(struct input *input, const struct moment *moment);
