#include "jvm/gclog/xml_stream.h"

#include <expat.h>

#include "base/alloc.h"

/* expat copies what it is given, and is given the rest again after each error. */
#define SLICE_SIZE 1024
#define MAX_DEPTH 64
#define MAX_TAG_SIZE (1 << 20)

/* expat remembers each name that it meets, so it is started afresh after this much. */
#define MAX_DOCUMENT_SIZE (4 << 20)

/*
 * Inside a root of our own, several documents can follow each other and none can define entities.
 */
static const char root[] = "<log>";

struct xml_stream {
    XML_Parser parser;
    const struct xml_handlers *handlers;
    void *context;
    i64 fed;     /* since the parser started, the root included */
    i64 settled; /* of those, up to the end of the last tag */
    int depth;
};

static void settle(struct xml_stream *stream)
{
    stream->settled =
        XML_GetCurrentByteIndex(stream->parser) + XML_GetCurrentByteCount(stream->parser);
}

static void on_open(void *context, const char *name, const char **attributes)
{
    struct xml_stream *stream = context;

    stream->depth++;
    settle(stream);
    stream->handlers->open(stream->context, name, attributes);
}

static void on_close(void *context, const char *name)
{
    struct xml_stream *stream = context;

    stream->depth--;
    settle(stream);
    stream->handlers->close(stream->context, name);
}

static void restart(struct xml_stream *stream)
{
    /* Threads' names are written as they are. In this encoding, no byte of them is an error. */
    XML_ParserReset(stream->parser, "ISO-8859-1");
    XML_Parse(stream->parser, root, sizeof(root) - 1, false);
    XML_SetUserData(stream->parser, stream);
    XML_SetElementHandler(stream->parser, on_open, on_close);
    stream->fed = stream->settled = sizeof(root) - 1;
    stream->depth = 0;
}

struct xml_stream *xml_stream_new(const struct xml_handlers *handlers, void *context)
{
    struct xml_stream *stream = xcalloc(1, sizeof(*stream));

    *stream = (struct xml_stream){XML_ParserCreate(NULL), handlers, context};
    restart(stream);
    return stream;
}

void xml_stream_free(struct xml_stream *stream)
{
    if (stream)
        XML_ParserFree(stream->parser);
    free(stream);
}

/* Where to go on from, after an error in the slice at the front of `text`. */
static const char *recover(struct xml_stream *stream, struct scan text, i64 size)
{
    i64 error = clamp_i64(XML_GetCurrentByteIndex(stream->parser) - stream->fed, 0, size);
    bool fresh = stream->fed == sizeof(root) - 1;
    const char *from = text.at + (fresh && !error ? 1 : error);
    const char *next = memchr(from, '<', text.end - from);
    struct scan skipped = {text.at + clamp_i64(stream->settled - stream->fed, 0, error),
                           next ? next : text.end};

    stream->handlers->skipped(stream->context, skipped);
    restart(stream);
    return skipped.end;
}

static bool overgrown(const struct xml_stream *stream)
{
    return stream->depth > MAX_DEPTH || stream->fed - stream->settled > MAX_TAG_SIZE ||
           stream->fed > 2 * MAX_DOCUMENT_SIZE ||
           (stream->fed > MAX_DOCUMENT_SIZE && stream->fed - stream->settled <= 2);
}

void xml_stream_feed(struct xml_stream *stream, struct scan text)
{
    while (scan_size(text)) {
        i64 size = (i64)scan_size(text);

        if (size > SLICE_SIZE) {
            const char *last = memrchr(text.at, '>', SLICE_SIZE);

            size = last ? last + 1 - text.at : SLICE_SIZE;
        }
        if (XML_Parse(stream->parser, text.at, (int)size, false) != XML_STATUS_OK) {
            text.at = recover(stream, text, size);
            continue;
        }
        text.at += size;
        stream->fed += size;
        if (overgrown(stream))
            restart(stream);
    }
}
