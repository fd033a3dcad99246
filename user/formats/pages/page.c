#include "formats/pages/page.h"

#include <limits.h>
#include <time.h>

#include "base/alloc.h"
#include "base/text.h"
#include "formats/escape.h"
#include "formats/fields.h"

EMBED(page_style, "page.css");
EMBED(page_script, "page.js");

/* The policy holds even if a name should ever reach the markup: nothing can be loaded or sent. */
static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; base-uri 'none'; form-action "
    "'none'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n";

void page_begin(struct out *out, const struct page *page)
{
    out_printf(out, "%s<title>%s</title>\n<style>\n", head, page->title);
    out_string(out, page_style);
    out_string(out, page->style);
    out_string(out, "</style>\n");
    out_string(out, page->body);
    out_string(out, "<noscript>This page needs JavaScript.</noscript>\n"
                    "<script id=\"data\" type=\"application/json\">");
}

void page_end(struct out *out, const struct page *page)
{
    out_string(out, "</script>\n<script>\n\"use strict\";\n");
    out_string(out, page_script);
    out_string(out, page->script);
    out_string(out, "</script>\n</html>\n");
}

void page_realtime(struct out *out, i64 realtime_ns)
{
    time_t seconds = realtime_ns / SECOND;
    struct tm local;

    json_number(out, "realtime_ns", realtime_ns);
    json_number(out, "utc_offset_s", localtime_r(&seconds, &local) ? local.tm_gmtoff : 0);
}

void page_name(struct out *out, const char *untrusted)
{
    size_t size = (strlen(untrusted) + 1) * sizeof("\\xNN");
    char *text = xrealloc(NULL, size, 1);

    text_printable(text, size, untrusted, INT_MAX);
    escape_json(out, text);
    free(text);
}
