#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

#include "base/digits.h"

int utf8_decode(const char *text, u32 *code)
{
    static const u32 least[] = {0, 0, 0x80, 0x800, 0x10000};
    const u8 *bytes = (const u8 *)text;

    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;

    int length = __builtin_clz(~((u32)bytes[0] << 24));

    if (length < 2 || length > 4)
        return 0;
    *code &= 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
        return 0;
    return length;
}

/* The columns that a character takes, or -1 if a terminal would act on it. */
static int columns_of(u32 code)
{
    if (code >= ' ' && code < 0x7f)
        return 1;
    if (code < 0xa0 || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069))
        return -1;
    return wcwidth((wchar_t)code);
}

struct glyph text_glyph(const char *text)
{
    struct glyph glyph = {0};
    u32 code;

    glyph.consumed = glyph.size = utf8_decode(text, &code);
    glyph.columns = glyph.size ? columns_of(code) : -1;
    if (glyph.columns >= 0) {
        memcpy(glyph.bytes, text, glyph.size);
        return glyph;
    }
    glyph.consumed = 1;
    glyph.columns = glyph.size = snprintf(glyph.bytes, sizeof(glyph.bytes), "\\x%02x", (u8)*text);
    return glyph;
}

int text_printable(char *buffer, size_t size, const char *text, int columns)
{
    /* How much of the copy leaves room for the mark of a cut. */
    size_t cut_at = 0;
    int cut_columns = 0;
    size_t used = 0;
    int taken = 0;

    /* Nearly all text is ASCII, and fits. */
    while (text[used] >= ' ' && text[used] < 0x7f)
        used++;
    if (!text[used] && used < size && (i64)used <= columns) {
        memcpy(buffer, text, used + 1);
        return (int)used;
    }
    used = 0;
    while (*text && columns > 0 && size > 1) {
        struct glyph glyph = text_glyph(text);

        if (glyph.columns > columns - taken || used + glyph.size >= size) {
            memcpy(buffer + cut_at, "~", 2);
            return cut_columns + 1;
        }
        memcpy(buffer + used, glyph.bytes, glyph.size);
        used += glyph.size;
        taken += glyph.columns;
        text += glyph.consumed;
        if (taken < columns && used + 1 < size) {
            cut_at = used;
            cut_columns = taken;
        }
    }
    buffer[used] = '\0';
    return taken;
}

struct unit {
    char name[3];
    u64 size;
    u64 below; /* the first value that the next unit takes, allowing for rounding */
};

static struct short_text in_units(i64 value, const struct unit *unit)
{
    struct short_text result = {"-"};
    u64 size = value < 0 ? -(u64)value : (u64)value;
    char *at = result.text + (value < 0);
    int decimals = 0;

    if (value == UNMEASURED)
        return result;
    if (!value)
        return (struct short_text){"0"};
    while (unit->below && size >= unit->below)
        unit++;

    u64 step = unit->size;

    /* Another decimal, for as long as rounding to it leaves three figures. */
    for (; step > 1 && decimals < 2 && size + step / 20 < step * 100; step /= 10)
        decimals++;

    u64 rounded = (size + step / 2) / step;

    at = digits_of_integer(at, (i64)(decimals == 2 ? rounded / 100
                                     : decimals    ? rounded / 10
                                                   : rounded));
    if (decimals) {
        *at++ = '.';
        at = digits_exactly(at, rounded, decimals);
    }
    memcpy(at, unit->name, sizeof(unit->name));
    return result;
}

struct short_text text_duration(i64 ns)
{
    static const struct unit units[] = {
        {"ns", 1, 1000},
        {"us", MICROSECOND, 999500},
        {"ms", MILLISECOND, 999500 * MICROSECOND},
        {"s", SECOND, 600 * SECOND},
        {"m", 60 * SECOND, 7200 * SECOND},
        {"h", 3600 * SECOND, 0},
    };

    return in_units(ns, units);
}

struct short_text text_count(i64 count)
{
    static const struct unit units[] = {
        {"", 1, 10000},
        {"k", 1000, 999500},
        {"M", 1000000, 999500000},
        {"G", 1000000000, 999500000000},
        {"T", 1000000000000, 0},
    };

    return in_units(count, units);
}

struct time_text text_time(i64 ns, enum time_style style, int decimals)
{
    struct time_text result = {"-"};
    u64 size = ns < 0 ? -(u64)ns : (u64)ns;
    time_t seconds = (time_t)(size / SECOND);
    char *at = result.text;
    struct tm local;

    if (style != TIME_SECONDS && ns >= 0 && localtime_r(&seconds, &local))
        at += strftime(at, sizeof(result.text), style == TIME_WITH_DATE ? "%F %T" : "%T", &local);
    else
        at = digits_of_integer(at + (ns < 0), seconds);
    *at = '.';
    digits_exactly(at + 1, size % SECOND, 9);
    at[decimals ? decimals + 1 : 0] = '\0';
    return result;
}

int time_decimals(i64 step_ns)
{
    return step_ns <= 0 || step_ns >= SECOND ? 0 : step_ns >= MILLISECOND ? 3 : 6;
}
