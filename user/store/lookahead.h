/* Inflating is a third of reading, so a second thread does it for a file's next chunk. */
#pragma once

#include "store/chunk.h"

struct lookahead;

struct lookahead *lookahead_new(int fd, u32 salt);
void lookahead_free(struct lookahead *lookahead);

/*
 * As chunk_unpack(), and then starts on the events that follow the chunk, which ends at `end` in
 * the file. `wanted` is the same in every call.
 */
bool lookahead_unpack(struct lookahead *lookahead, const struct chunk *chunk, i64 end,
                      unsigned wanted, byte_list columns[COLUMN_COUNT]);
