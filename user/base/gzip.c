#include "base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"

#define WITH_GZIP_HEADER 16
#define MEMORY_LEVEL 8
#define CHUNK (OUT_BUFFER_SIZE / 4)

struct gzip {
    z_stream stream;
    struct out *input;
    struct out *to;
};

static void *allocate(void *context, unsigned count, unsigned size)
{
    return xcalloc(count, size);
}

static void pump(struct gzip *gzip, int flush)
{
    do {
        gzip->stream.next_out = (u8 *)out_room(gzip->to, CHUNK);
        gzip->stream.avail_out = CHUNK;
        deflate(&gzip->stream, flush);
        gzip->to->used += CHUNK - gzip->stream.avail_out;
    } while (!gzip->stream.avail_out);
}

static int take(void *context, const void *bytes, size_t size)
{
    struct gzip *gzip = context;

    for (size_t done = 0; done < size; done += OUT_BUFFER_SIZE) {
        gzip->stream.next_in = (const u8 *)bytes + done;
        gzip->stream.avail_in = min_i64((i64)(size - done), OUT_BUFFER_SIZE);
        pump(gzip, Z_NO_FLUSH);
    }
    return 0;
}

struct gzip *gzip_new(struct out *to, int level)
{
    struct gzip *gzip = xcalloc(1, sizeof(*gzip));

    /* With an allocator that cannot fail, neither can this. */
    gzip->stream.zalloc = allocate;
    deflateInit2(&gzip->stream, level, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER, MEMORY_LEVEL,
                 Z_DEFAULT_STRATEGY);
    gzip->input = out_to_sink(take, gzip);
    gzip->to = to;
    return gzip;
}

struct out *gzip_input(const struct gzip *gzip)
{
    return gzip->input;
}

void gzip_finish(struct gzip *gzip)
{
    out_close(gzip->input);
    pump(gzip, Z_FINISH);
    deflateEnd(&gzip->stream);
    free(gzip);
}
