/* An HTML page that is one file: its markup, style, script and data, with nothing to fetch. */
#pragma once

#include "base/out.h"

/* Defines `const char name[]` as the named files of user/formats/pages, joined. */
#define EMBED(name, files)                                         \
    __asm__(".pushsection .rodata\n.globl " #name "\n" #name ":\n" \
            ".irp file," files "\n"                                \
            ".incbin \"user/formats/pages/\\file\"\n"              \
            ".endr\n.byte 0\n.popsection\n");                      \
    extern const char(name)[] __attribute__((visibility("hidden")))

struct page {
    const char *title;
    const char *style;
    const char *body;
    const char *script;
};

/* Writes the page up to its data. What follows must be one JSON value. */
void page_begin(struct out *out, const struct page *page);
void page_end(struct out *out, const struct page *page);

/* Members for when the run began, and for the local zone then, in which text gives times too. */
void page_realtime(struct out *out, i64 realtime_ns);

/* A name as a JSON string, as a terminal would show it: what could mislead is spelled out. */
void page_name(struct out *out, const char *untrusted);
