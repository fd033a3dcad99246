#include "views/top/paint.h"

#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "views/cgroup_names.h"

#define MAX_BAR 64
#define GREY_OF_256 243

static attr_t attributes[STYLE_COUNT];
static bool coloured;
static bool unicode;

/* Blue is the one colour that no state has, so it marks what is chosen. */
static const struct {
    short foreground;
    short background;
    attr_t always;
    attr_t without_colour;
} styles[STYLE_COUNT] = {
    [STATE_RUN] = {COLOR_GREEN, -1},
    [STATE_STOLEN] = {COLOR_CYAN, -1},
    [STATE_WAIT] = {COLOR_YELLOW, -1},
    [STATE_THROTTLED] = {COLOR_MAGENTA, -1},
    [STATE_SLEEP] = {GREY_OF_256, -1, A_NORMAL, A_DIM},
    [STATE_BLOCKED] = {COLOR_RED, -1},
    [STYLE_PLAIN] = {-1, -1},
    [STYLE_FAINT] = {GREY_OF_256, -1, A_NORMAL, A_DIM},
    [STYLE_STRONG] = {-1, -1, A_BOLD},
    [STYLE_TITLES] = {COLOR_BLACK, COLOR_WHITE, A_NORMAL, A_UNDERLINE},
    [STYLE_CHOSEN] = {COLOR_WHITE, COLOR_BLUE, A_BOLD, A_REVERSE},
    [STYLE_ALERT] = {COLOR_WHITE, COLOR_RED, A_BOLD, A_REVERSE},
};

static bool user_has_utf8(void)
{
    locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    bool utf8 = locale && !strcmp(nl_langinfo_l(CODESET, locale), "UTF-8");

    if (locale)
        freelocale(locale);
    return utf8 && MB_CUR_MAX > 1;
}

void paint_start(void)
{
    const char *no_colour = getenv("NO_COLOR");

    unicode = user_has_utf8();
    coloured = has_colors() && !(no_colour && *no_colour) && start_color() == OK &&
               use_default_colors() == OK;
    for (int style = 0; style < STYLE_COUNT; style++) {
        bool paired = coloured && init_pair((short)(style + 1), styles[style].foreground,
                                            styles[style].background) == OK;

        attributes[style] =
            styles[style].always | (paired ? COLOR_PAIR(style + 1) : styles[style].without_colour);
    }
}

bool paint_has_colour(void)
{
    return coloured;
}

const char *paint_symbol(const char *with_unicode, const char *ascii)
{
    return unicode ? with_unicode : ascii;
}

/* The last column stays empty: writing there would move the cursor to the next line. */
static int room(void)
{
    return COLS - 1 - getcurx(stdscr);
}

void paint(int style, const char *text)
{
    char printable[4096];

    text_printable(printable, sizeof(printable), text, room());
    attrset(attributes[style]);
    addstr(printable);
}

void paintf(int style, const char *format, ...)
{
    char text[1024];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    paint(style, text);
}

int paint_width(const char *text)
{
    char printable[4096];

    return text_printable(printable, sizeof(printable), text, INT_MAX);
}

void paint_until(int style, int x)
{
    attrset(attributes[style]);
    if (x >= COLS)
        hline(' ' | attributes[style], COLS);
    for (int blanks = (int)min_i64(x - getcurx(stdscr), room()); blanks > 0; blanks--)
        addch(' ');
}

void paint_cell(int style, const char *text, int width, bool to_right)
{
    char printable[4096];
    int end = getcurx(stdscr) + width;
    int taken = text_printable(printable, sizeof(printable), text, width);

    if (to_right)
        paint_until(style, end - taken);
    paint(style, printable);
    paint_until(style, end);
}

static void paint_state(enum state state, const char *block)
{
    static const char *const letters[STATE_COUNT] = {"R", "s", "W", "T", ".", "B"};

    if (state >= STATE_COUNT)
        paint(STYLE_PLAIN, " ");
    else if (state == STATE_SLEEP)
        paint(state, paint_symbol("·", "."));
    else
        paint(state, coloured ? paint_symbol(block, "|") : letters[state]);
}

void paint_block(enum state state)
{
    paint_state(state, "▇");
}

void paint_upright_block(enum state state)
{
    paint_state(state, "█");
}

const enum state bar_order[STATE_COUNT] = {STATE_RUN,       STATE_STOLEN,  STATE_WAIT,
                                           STATE_THROTTLED, STATE_BLOCKED, STATE_SLEEP};

void bar_cells(const i64 ns[STATE_COUNT], i64 scale_ns, int cells, enum state *states)
{
    double sum = 0;
    int filled = 0;

    /* Rounding the running sum keeps the whole bar within half a cell of its true length. */
    for (size_t i = 0; i < STATE_COUNT; i++) {
        sum += (double)ns[bar_order[i]] * cells / (double)max_i64(scale_ns, 1);
        while (filled < cells && filled + 0.5 <= sum)
            states[filled++] = bar_order[i];
    }
    while (filled < cells)
        states[filled++] = STATE_UNKNOWN;
}

void paint_bar(const i64 ns[STATE_COUNT], i64 scale_ns, int width)
{
    enum state states[MAX_BAR];
    int cells = (int)clamp_i64(width, 0, MAX_BAR);

    bar_cells(ns, scale_ns, cells, states);
    for (int i = 0; i < cells; i++)
        paint_block(states[i]);
}

struct short_text text_percent(i64 ns, i64 whole_ns)
{
    double percent = 100.0 * (double)ns / (double)max_i64(whole_ns, 1);
    struct short_text result;

    if (!ns || ns == UNMEASURED)
        return text_count(ns);
    if (percent >= 999.95)
        return text_count((i64)(percent + 0.5));
    snprintf(result.text, sizeof(result.text), percent < 0.05 ? "<0.1" : "%.1f", percent);
    return result;
}

void shorten_cgroup(char *buffer, size_t size, const char *path, int width)
{
    char *tail = buffer;

    cgroup_abbreviate(buffer, size, path);

    int excess = paint_width(buffer) - width;

    if (excess <= 0)
        return;
    while (excess >= 0 && *tail) {
        struct glyph glyph = text_glyph(tail);

        excess -= glyph.columns;
        tail += glyph.consumed;
    }
    memmove(buffer + 1, tail, strlen(tail) + 1);
    buffer[0] = '~';
}
