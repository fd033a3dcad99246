/* Buffered output. Writes never fail: the first error is kept, and out_flush() reports it. */
#pragma once

#include <string.h>

#include "base/log.h"
#include "types.h"

#define OUT_BUFFER_SIZE 65536

struct out {
    size_t used;
    int fd;
    int error; /* an errno */
    bool truncate;
    bool created;
    const char *name;
    /* When set, takes the bytes in place of `fd`. Returns 0 or an errno. */
    int (*sink)(void *context, const void *bytes, size_t size);
    void *context;
    char buffer[OUT_BUFFER_SIZE];
};

/*
 * Opens a file, or standard output for NULL or "-". An existing file keeps its contents until the
 * first byte is flushed, and a new one that gets none is removed, so a run that fails to start
 * destroys nothing. `mode` is for a new file.
 */
int out_open(struct out **out, const char *path, unsigned mode);

/* The run has started: replaces the file now, even if nothing is ever written. */
void out_claim(struct out *out);

/* Output into a function, for memory buffers and compressors. */
struct out *out_to_sink(int (*sink)(void *context, const void *bytes, size_t size), void *context);

/* Returns 0, OUT_CLOSED when the reader has gone (which is no failure), or FAILED. */
#define OUT_CLOSED 1
int out_flush(struct out *out);

/* Flushes and frees. Accepts NULL. Returns 0 or FAILED. */
int out_close(struct out *out);

/* The width of the terminal, or 0 when the output is not one. */
int out_columns(const struct out *out);

/* Whether to use colour: a terminal that is not dumb, and no NO_COLOR. */
bool out_has_colour(const struct out *out);

/* Writes the buffer out. For the inline functions below. */
void out_drain(struct out *out);

/* Room for `size` bytes, at most OUT_BUFFER_SIZE. Add what was written to `used`. */
INLINE char *out_room(struct out *out, size_t size)
{
    if (UNLIKELY(out->used + size > OUT_BUFFER_SIZE))
        out_drain(out);
    return out->buffer + out->used;
}

void out_large(struct out *out, const void *bytes, size_t size);

INLINE void out_bytes(struct out *out, const void *bytes, size_t size)
{
    if (UNLIKELY(out->used + size > OUT_BUFFER_SIZE)) {
        out_large(out, bytes, size);
        return;
    }
    memcpy(out->buffer + out->used, bytes, size);
    out->used += size;
}

INLINE void out_char(struct out *out, char c)
{
    *out_room(out, 1) = c;
    out->used++;
}

/* Trusted text, as it is. Names go through formats/escape.h. */
INLINE void out_string(struct out *out, const char *text)
{
    out_bytes(out, text, strlen(text));
}

void out_integer(struct out *out, i64 value);

/* Nothing for a count below 1. */
void out_repeat(struct out *out, char c, int count);

void out_printf(struct out *out, const char *format, ...) PRINTF_LIKE(2, 3);
