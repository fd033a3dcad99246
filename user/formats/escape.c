#include "formats/escape.h"

#include "base/text.h"

/* The formats in which a byte stands for itself. JSON may be inside a script element. */
enum {
    IN_JSON = 1,
    IN_CSV = 2,
    IN_TERMINAL = 4,
    IN_ALL = IN_JSON | IN_CSV | IN_TERMINAL,
};

static const u8 plain[256] = {
    [' ' ... '!'] = IN_ALL,        ['"'] = IN_TERMINAL,    ['#' ... '+'] = IN_ALL,
    [','] = IN_JSON | IN_TERMINAL, ['-' ... ':'] = IN_ALL, [';'] = IN_JSON | IN_TERMINAL,
    ['<'] = IN_CSV | IN_TERMINAL,  ['=' ... '['] = IN_ALL, ['\\'] = IN_CSV | IN_TERMINAL,
    [']' ... '~'] = IN_ALL,
};

/* Writes the plain bytes that `text` begins with, and returns the rest. */
INLINE const char *copy_plain(struct out *out, const char *text, int format)
{
    enum {
        PIECE = 256
    };
    size_t length;

    do {
        char *to = out_room(out, PIECE);

        for (length = 0; length < PIECE && plain[(u8)text[length]] & format; length++)
            to[length] = text[length];
        out->used += length;
        text += length;
    } while (length == PIECE);
    return text;
}

/* Writes the first character as a terminal may be given it, and moves past it. Returns columns. */
static int copy_glyph(struct out *out, const char **text)
{
    struct glyph glyph = text_glyph(*text);

    out_bytes(out, glyph.bytes, glyph.size);
    *text += glyph.consumed;
    return glyph.columns;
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
    while (*(text = copy_plain(out, text, IN_JSON)))
        text += json_special(out, text);
    out_char(out, '"');
}

/* An empty name is quoted, which tells it from one that was not measured. */
static bool needs_quotes(const char *text)
{
    const char *rest = text;

    while (plain[(u8)*rest] & IN_CSV)
        rest++;
    return *rest ? strpbrk(rest, "\",;\r\n") != NULL : rest == text;
}

static bool begins_formula(char c)
{
    return c == '=' || c == '+' || c == '-' || c == '@' || c == '\t' || c == '\r' || c == '\n';
}

void escape_csv(struct out *out, const char *text)
{
    if (!text)
        return;

    bool quoted = needs_quotes(text);

    if (quoted)
        out_char(out, '"');
    if (begins_formula(*text))
        out_char(out, '\'');
    while (*(text = copy_plain(out, text, IN_CSV))) {
        if (*text == '"')
            out_char(out, '"');
        if (*text == '\n')
            out_char(out, *text++);
        else
            copy_glyph(out, &text);
    }
    if (quoted)
        out_char(out, '"');
}

int escape_terminal(struct out *out, const char *text)
{
    int columns = 0;

    while (*text) {
        const char *start = text;

        text = copy_plain(out, text, IN_TERMINAL);
        columns += (int)(text - start);
        if (*text)
            columns += copy_glyph(out, &text);
    }
    return columns;
}
