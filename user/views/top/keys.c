/* What each key does. Where htop has a key for the same thing, it is that key. */
#include <curses.h>
#include <string.h>

#include "views/top/screen.h"

#define ESCAPE 27
#define DELETE 127
#define CONTROL(letter) ((letter) - 'a' + 1)
#define WHEEL_LINES 3
#define LONG_STEP 10

static void sort_by(struct screen *screen, enum column_id column, bool reversed)
{
    struct listing *listing = screen_listing(screen);

    screen->query.order = (struct order){column, reversed};
    listing_move(listing, 0);
    screen->needs_select = true;
}

static void sort_by_neighbour(struct screen *screen, int direction)
{
    enum key view = screen_listing(screen)->view;
    int column = order_column(&screen->query.order, view);

    do
        column = (column + direction + COLUMN_COUNT) % COLUMN_COUNT;
    while (!column_in_view(column, view));
    sort_by(screen, column, false);
}

static bool take_sort_key(struct screen *screen, int key)
{
    static const struct {
        int key;
        enum column_id column;
    } shortcuts[] = {{'A', COLUMN_BAR},       {'P', COLUMN_RUN},     {'W', COLUMN_WAIT},
                     {'T', COLUMN_THROTTLED}, {'B', COLUMN_BLOCKED}, {'L', COLUMN_P99},
                     {'S', COLUMN_SWITCHES},  {'N', COLUMN_ID}};
    const struct order *order = &screen->query.order;

    for (size_t i = 0; i < COUNT_OF(shortcuts); i++) {
        if (key == shortcuts[i].key) {
            sort_by(screen, shortcuts[i].column, false);
            return true;
        }
    }
    if (key >= KEY_SORT_BY(0))
        sort_by(screen, key - KEY_SORT_BY(0),
                key == KEY_SORT_BY((int)order->column) && !order->reversed);
    else if (key == '>' || key == '.' || key == KEY_F(6))
        sort_by_neighbour(screen, 1);
    else if (key == '<' || key == ',')
        sort_by_neighbour(screen, -1);
    else if (key == 'I')
        sort_by(screen, order->column, !order->reversed);
    else
        return false;
    return true;
}

static bool take_cursor_key(struct screen *screen, int key)
{
    struct listing *listing = screen_listing(screen);

    if (key == KEY_UP || key == 'k')
        listing_move(listing, listing->cursor - 1);
    else if (key == KEY_DOWN || key == 'j')
        listing_move(listing, listing->cursor + 1);
    else if (key == KEY_PPAGE)
        listing_move(listing, listing->cursor - screen->table_height);
    else if (key == KEY_NPAGE)
        listing_move(listing, listing->cursor + screen->table_height);
    else if (key == KEY_HOME || key == 'g')
        listing_move(listing, 0);
    else if (key == KEY_END || key == 'G')
        listing_move(listing, (i64)listing->lines.count);
    else
        return false;
    return true;
}

static void step(struct screen *screen, i64 steps)
{
    screen->paused = true;
    screen_step(screen, steps);
}

static bool take_time_key(struct screen *screen, int key)
{
    if (key == KEY_LEFT || key == KEY_RIGHT) {
        step(screen, key == KEY_LEFT ? -1 : 1);
    } else if (key == '[' || key == ']') {
        step(screen, key == '[' ? -LONG_STEP : LONG_STEP);
    } else if (key == '{' || key == '}') {
        step(screen, key == '{' ? INT_MIN - screen->frames_wanted : INT_MAX);
    } else if (key == ' ' || key == 'Z' || key == 'p') {
        screen->paused = !screen->paused;
        screen->frames_wanted = !screen->frame;
        if (!screen->paused && !screen->replay)
            screen_step(screen, INT_MAX);
    } else {
        return false;
    }
    return true;
}

static bool take_view_key(struct screen *screen, int key)
{
    const int count = TAB_COUNT;
    int at = 0;

    while (tabs[at].view != screen->main.view)
        at++;
    if (key >= '1' && key < '1' + count)
        screen_set_view(screen, tabs[key - '1'].view);
    else if (key == '\t' || key == KEY_BTAB)
        screen_set_view(screen, tabs[(at + (key == '\t' ? 1 : count - 1)) % count].view);
    else if (key == 'H')
        screen_set_view(screen, screen->main.view == KEY_THREAD ? KEY_PROCESS : KEY_THREAD);
    else
        return false;
    return true;
}

static bool is_enter(int key)
{
    return key == '\r' || key == '\n' || key == KEY_ENTER;
}

static bool is_backspace(int key)
{
    return key == KEY_BACKSPACE || key == DELETE || key == '\b';
}

static void take_search_key(struct screen *screen, int key)
{
    char *search = screen->query.search;
    size_t length = strlen(search);

    if (key == ESCAPE || key == CONTROL('u')) {
        length = 0;
    } else if (is_backspace(key)) {
        while (length && (search[--length] & 0xc0) == 0x80)
            continue;
    } else if (key >= ' ' && key <= UCHAR_MAX) {
        if (length + 1 < sizeof(screen->query.search))
            search[length++] = (char)key;
    } else if (!is_enter(key)) {
        take_cursor_key(screen, key);
        return;
    }
    search[length] = '\0';
    screen->searching = key != ESCAPE && !is_enter(key);
    screen->needs_select = true;
}

static void go_back(struct screen *screen)
{
    if (screen_detail(screen))
        screen_close_row(screen);
    else
        take_search_key(screen, ESCAPE);
}

static void take_other_key(struct screen *screen, int key)
{
    if (key == 'q' || key == KEY_F(10)) {
        screen->quitting = true;
    } else if (key == '?' || key == 'h' || key == KEY_F(1)) {
        screen->helping = true;
    } else if (key == '/' || key == '\\' || key == KEY_F(3) || key == KEY_F(4)) {
        while (screen_detail(screen))
            screen_close_row(screen);
        screen->searching = true;
    } else if (key == 'i') {
        screen->query.only_awake = !screen->query.only_awake;
        screen->needs_select = true;
    } else if (is_enter(key)) {
        screen_open_row(screen);
    } else if (key == ESCAPE || is_backspace(key)) {
        go_back(screen);
    } else if (key == CONTROL('l')) {
        clearok(stdscr, TRUE);
    }
}

/* Returns the key that a click stands for, or ERR. */
static int take_mouse(struct screen *screen)
{
    struct listing *listing = screen_listing(screen);
    MEVENT mouse;
    i64 line;

    if (getmouse(&mouse) != OK)
        return ERR;
    if (mouse.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        listing_move(listing, listing->cursor +
                                  (mouse.bstate & BUTTON4_PRESSED ? -WHEEL_LINES : WHEEL_LINES));
    if (!(mouse.bstate & BUTTON1_PRESSED))
        return ERR;
    vec_for_each (target, &screen->targets) {
        if (mouse.y == target->y && mouse.x >= target->left && mouse.x < target->right)
            return target->key;
    }
    if (screen->helping)
        return ESCAPE;
    if (mouse.y < screen->table_top || mouse.y >= screen->table_top + screen->table_height)
        return ERR;
    line = listing->scroll + mouse.y - screen->table_top;
    if (line == listing->cursor)
        return KEY_ENTER;
    listing_move(listing, line);
    return ERR;
}

void screen_take_key(struct screen *screen, int key)
{
    if (key == KEY_MOUSE)
        key = take_mouse(screen);
    if (key == ERR || key == KEY_RESIZE)
        return;
    *screen->message = '\0';
    if (screen->helping)
        screen->helping = false;
    else if (screen->searching)
        take_search_key(screen, key);
    else if (!take_time_key(screen, key) && !take_view_key(screen, key) &&
             !take_cursor_key(screen, key) && !take_sort_key(screen, key))
        take_other_key(screen, key);
}
