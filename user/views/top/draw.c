/* The whole screen: its parts in order, the line of keys, and the help. */
#include <string.h>

#include "views/top/paint.h"
#include "views/top/screen.h"

#define LEAST_COLUMNS 32
#define LEAST_LINES 6

void draw_target(struct screen *screen, int left, int key)
{
    *vec_add(&screen->targets) = (struct target){getcury(stdscr), left, getcurx(stdscr), key};
}

static int draw_tabs(struct screen *screen, int y)
{
    const struct listing *listing = screen_listing(screen);
    char count[96];

    move(y, 0);
    for (int i = 0; i < TAB_COUNT; i++) {
        bool chosen = tabs[i].view == screen->main.view;
        int left = getcurx(stdscr);

        if (!chosen && COLS < 60)
            continue;
        paintf(chosen ? STYLE_TITLES : STYLE_FAINT, " %d ", i + 1);
        paintf(chosen ? STYLE_TITLES : STYLE_PLAIN, "%s ", tabs[i].title);
        draw_target(screen, left, '1' + i);
    }
    if (listing->lines.count == listing->row_count)
        snprintf(count, sizeof(count), "%zu row%s", listing->row_count,
                 listing->row_count == 1 ? "" : "s");
    else
        snprintf(count, sizeof(count), "%zu of %zu rows", listing->lines.count, listing->row_count);
    if (getcurx(stdscr) + (int)strlen(count) < COLS)
        paint_cell(STYLE_FAINT, count, COLS - 1 - getcurx(stdscr), true);
    return y + 1;
}

static void draw_key(struct screen *screen, const char *name, const char *action, int key)
{
    int left = getcurx(stdscr);

    if (left + paint_width(name) + paint_width(action) + 2 >= COLS)
        return;
    paintf(STYLE_STRONG, "%s%s ", left ? " " : "", name);
    paint(STYLE_TITLES, action);
    draw_target(screen, left, key);
}

static void draw_keys(struct screen *screen)
{
    const char *search = screen->query.search;

    move(LINES - 1, 0);
    if (*screen->message) {
        paint(STYLE_ALERT, screen->message);
        paint_until(STYLE_ALERT, COLS);
        return;
    }
    if (screen->searching) {
        draw_key(screen, "Enter", "Keep", KEY_ENTER);
        draw_key(screen, "Esc", "Clear", '\033');
        paint(STYLE_PLAIN, " Search: ");
        paint(STYLE_STRONG, search);
        paint(STYLE_CHOSEN, " ");
        return;
    }
    draw_key(screen, "F1", "Help", KEY_F(1));
    if (screen_detail(screen)) {
        draw_key(screen, "Esc", "Back", '\033');
    } else if (*search) {
        char action[sizeof(screen->query.search) + 16];

        snprintf(action, sizeof(action), "Search: %s", search);
        draw_key(screen, "F3", action, KEY_F(3));
    } else {
        draw_key(screen, "F3", "Search", KEY_F(3));
    }
    draw_key(screen, "F6", "Sort", KEY_F(6));
    draw_key(screen, "Enter", "Open", KEY_ENTER);
    draw_key(screen, "Space", !screen->paused ? "Pause" : screen->replay ? "Play" : "Live", ' ');
    draw_key(screen, paint_symbol("←→", "Left/Right"), "Step", KEY_LEFT);
    draw_key(screen, "i", screen->query.only_awake ? "Show idle" : "Hide idle", 'i');
    draw_key(screen, "q", "Quit", 'q');
}

static const char *const state_help[STATE_COUNT] = {
    [STATE_RUN] = "on a CPU",
    [STATE_STOLEN] = "on a CPU, but the hypervisor or interrupts had it",
    [STATE_WAIT] = "runnable, behind other work",
    [STATE_THROTTLED] = "runnable, but held back by a cgroup's CPU quota",
    [STATE_SLEEP] = "asleep, stopped or frozen",
    [STATE_BLOCKED] = "in uninterruptible sleep, mostly for I/O",
};

static const char *const help_lines[][2] = {
    {"100%", "one thread for the whole interval; AWAKE is all but sleep"},
    {"P99  MAX", "the 99th percentile and the longest of the waits for a CPU"},
    {"SW  PRE  MIG", "switches, the preemptions among them, and migrations"},
    {"", ""},
    {"1-5  Tab  H", "threads, processes, cgroups, CPUs or thread names"},
    {"Enter  Esc", "open a row's waits, history and threads; go back"},
    {"F3  F4  /  \\", "search names, cgroups and ids"},
    {"F6  >  <  I", "sort by the next or the previous column; invert"},
    {"A P W T B", "sort by awake, run, wait, throttled or blocked"},
    {"L S N", "sort by P99, switches or id"},
    {"i", "hide rows that only slept"},
    {"Space  Z", "pause, or go on"},
    {"Left  Right", "step through the intervals; [ ] by ten; { } to either end"},
    {"q  F10", "quit"},
};

static void draw_help(void)
{
    const int indent = 16;
    int y = 0;

    move(y++, 0);
    paint(STYLE_STRONG, "tidemark top " TIDEMARK_VERSION);
    paint(STYLE_FAINT, "  Any key returns.");
    for (int state = 0; state < STATE_COUNT && ++y < LINES; state++) {
        move(y, 1);
        paint_block(state);
        paintf(state, " %s", state_name(state));
        paint_until(STYLE_PLAIN, indent);
        paint(STYLE_PLAIN, state_help[state]);
    }
    y++;
    for (size_t i = 0; i < COUNT_OF(help_lines) && ++y < LINES; i++) {
        move(y, 1);
        paint(STYLE_STRONG, help_lines[i][0]);
        paint_until(STYLE_PLAIN, indent);
        paint(STYLE_PLAIN, help_lines[i][1]);
    }
}

void screen_draw(struct screen *screen)
{
    screen->targets.count = 0;
    screen->table_height = 0;
    erase();
    if (COLS < LEAST_COLUMNS || LINES < LEAST_LINES) {
        paint(STYLE_PLAIN, "Window too small");
    } else if (screen->helping) {
        draw_help();
    } else {
        int y = draw_header(screen, 0);

        screen_listing(screen);
        y = screen_detail(screen) ? draw_detail(screen, y, LINES - 1) : draw_tabs(screen, y);
        draw_table(screen, y, LINES - 1);
        draw_keys(screen);
    }
    refresh();
}
