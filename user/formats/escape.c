#include "formats/escape.h"

#include "base/text.h"

/* Whether an ASCII character can stand for itself in JSON and in a script element. */
static bool json_plain(u8 c)
{
    return c >= ' ' && c < 0x7f && c != '"' && c != '\\' && c != '<';
}

/* Writes one character that is not plain, and returns its length. */
static int json_special(struct out *out, const char *text)
{
    u32 code;
    int length = utf8_decode(text, &code);

    if (!length) {
        out_string(out, "\\ufffd");
        return 1;
    }
    if (code == '"' || code == '\\') {
        out_char(out, '\\');
        out_char(out, *text);
    } else if (code < 0xa0 || (code <= 0xffff && text_glyph(text).consumed != length)) {
        out_printf(out, "\\u%04x", code);
    } else {
        out_bytes(out, text, length);
    }
    return length;
}

void escape_json(struct out *out, const char *text)
{
    if (!text) {
        out_string(out, "null");
        return;
    }
    out_char(out, '"');
    while (*text) {
        if (json_plain(*text))
            out_char(out, *text++);
        else
            text += json_special(out, text);
    }
    out_char(out, '"');
}

void escape_csv(struct out *out, const char *text)
{
    if (!text)
        return;

    /* An empty name is quoted, which tells it from one that was not measured. */
    bool quoted = !*text || strpbrk(text, "\",;\r\n");

    if (quoted)
        out_char(out, '"');
    if (*text && strchr("=+-@\t\r\n", *text))
        out_char(out, '\'');
    while (*text) {
        if (*text == '"')
            out_char(out, '"');
        if ((*text >= ' ' && *text < 0x7f) || *text == '\n') {
            out_char(out, *text++);
            continue;
        }

        struct glyph glyph = text_glyph(text);

        out_bytes(out, glyph.bytes, glyph.size);
        text += glyph.consumed;
    }
    if (quoted)
        out_char(out, '"');
}

int escape_terminal(struct out *out, const char *text)
{
    int columns = 0;

    while (*text) {
        if (*text >= ' ' && *text < 0x7f) {
            out_char(out, *text++);
            columns++;
            continue;
        }

        struct glyph glyph = text_glyph(text);

        out_bytes(out, glyph.bytes, glyph.size);
        columns += glyph.columns;
        text += glyph.consumed;
    }
    return columns;
}
