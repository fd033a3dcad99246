/* Text and bars on the screen, in whatever colours and characters the terminal has. */
#pragma once

#include <curses.h>

#include "account.h"
#include "base/text.h"

/* The first are the states' own. */
enum style {
    STYLE_PLAIN = STATE_COUNT,
    STYLE_FAINT,
    STYLE_STRONG,
    STYLE_TITLES,
    STYLE_CHOSEN,
    STYLE_ALERT,
    STYLE_COUNT,
};

/* Once, after terminal_open(). */
void paint_start(void);
bool paint_has_colour(void);

/* Untrusted text at the cursor, cut at the edge of the screen. `style` may be an enum state. */
void paint(int style, const char *text);
void paintf(int style, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same, cut or padded to exactly `width` columns. */
void paint_cell(int style, const char *text, int width, bool to_right);

/* The columns that paint() would take on a screen with no edge. */
int paint_width(const char *text);

/* Blanks up to a column. */
void paint_until(int style, int x);

/* One cell of a bar. A level bar keeps clear of the line above; an upright one joins it. */
void paint_block(enum state state);
void paint_upright_block(enum state state);

/* Shares out `cells` among the states, awake ones first; `scale_ns` fills them all. */
void bar_cells(const i64 ns[STATE_COUNT], i64 scale_ns, int cells, enum state *states);
void paint_bar(const i64 ns[STATE_COUNT], i64 scale_ns, int width);

/* The first where the terminal takes UTF-8. */
const char *paint_symbol(const char *unicode, const char *ascii);

/* At most five characters. Only a true zero is "0". */
struct short_text text_percent(i64 ns, i64 whole_ns);

/* The end of a path, in at most `width` columns, with a container's id cut as its tools cut it. */
void shorten_cgroup(char *buffer, size_t size, const char *path, int width);

/* The states as they lie in a bar, from the left. */
extern const enum state bar_order[STATE_COUNT];
