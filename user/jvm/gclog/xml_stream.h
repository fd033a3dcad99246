/*
 * The elements of XML that is not one well-formed document: it may lack its beginning or its end,
 * hold several documents, or have other output mixed in. Memory is bounded whatever it holds.
 */
#pragma once

#include "jvm/gclog/scan.h"

struct xml_handlers {
    void (*open)(void *context, const char *name, const char **attributes);
    void (*close)(void *context, const char *name);
    /* What had to be passed over: the rest of a line, or as much as led to the next tag. */
    void (*skipped)(void *context, struct scan text);
};

struct xml_stream;

struct xml_stream *xml_stream_new(const struct xml_handlers *handlers, void *context);
void xml_stream_free(struct xml_stream *stream);
void xml_stream_feed(struct xml_stream *stream, struct scan text);
