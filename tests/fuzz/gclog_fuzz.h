/* What the fuzzers of both kinds of GC log share. */
#pragma once

#include <assert.h>
#include <stdint.h>

#include "jvm/gclog/entry.h"

/* Each line is in a block of its own, so that a read past its end is caught. */
static void feed_lines(const uint8_t *data, size_t size, entry_list *entries,
                       void (*feed)(void *log, struct scan line), void *log)
{
    while (size) {
        const uint8_t *end = memchr(data, '\n', size);
        size_t length = end ? (size_t)(end + 1 - data) : size;
        char *line = memcpy(xcalloc(length, 1), data, length);

        feed(log, (struct scan){line, line + length});
        free(line);
        data += length;
        size -= length;
    }
    vec_for_each (entry, entries) {
        assert(entry->op.dur_ns >= 0 && entry->op.dur_ns < 2 * SCAN_MAX_AMOUNT);
        assert(strlen(entry_op(entry)->name) < OP_TEXT_SIZE);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
