/* The table, with as many columns as the screen has room for. */
#include "views/top/paint.h"
#include "views/top/screen.h"

#define MOST_BAR_WIDTH 40
#define MOST_RANK 15

struct layout {
    enum key view;
    enum column_id sorted;
    int widths[COLUMN_COUNT]; /* 0 for one that is not shown */
};

static int cgroup_width(const struct listing *listing)
{
    char shortened[PATH_MAX];
    int most = 0;

    vec_for_each (line, &listing->lines) {
        shorten_cgroup(shortened, sizeof(shortened),
                       column_text(COLUMN_CGROUP, KEY_CGROUP, line->row), INT_MAX);
        most = (int)max_i64(most, paint_width(shortened));
    }
    return (int)clamp_i64(most, columns_of_top[COLUMN_NAME].width, COLS * 2 / 5);
}

static void lay_out(struct layout *layout, const struct listing *listing)
{
    int *widths = layout->widths;
    int room = COLS - 1;
    bool full = false;

    for (int rank = 0; rank <= MOST_RANK; rank++) {
        for (int id = 0; id < COLUMN_COUNT; id++) {
            const struct column *column = &columns_of_top[id];
            int width = column->width;
            bool promoted = id == (int)layout->sorted && id != COLUMN_BAR;

            if (!column_in_view(id, layout->view) || rank != (promoted ? 0 : column->rank))
                continue;
            if (id == COLUMN_NAME && layout->view == KEY_CGROUP)
                width = cgroup_width(listing);
            if (id == COLUMN_BAR)
                width = (int)clamp_i64(COLS / 5, width, MOST_BAR_WIDTH);
            full |= rank && width >= room;
            widths[id] = full ? 0 : width;
            room -= full ? 0 : width + 1;
        }
    }
    if (widths[COLUMN_BAR] && !widths[COLUMN_CGROUP])
        widths[COLUMN_BAR] = (int)clamp_i64(widths[COLUMN_BAR] + room, 1, MOST_BAR_WIDTH);
    else if (widths[COLUMN_CGROUP] && room > 0)
        widths[COLUMN_CGROUP] += room;
}

static bool is_right_aligned(enum column_id column)
{
    return columns_of_top[column].kind != SHOW_TEXT && column != COLUMN_BAR;
}

static void draw_titles(struct screen *screen, const struct layout *layout,
                        const struct listing *listing)
{
    bool rises = order_rises(&screen->query.order, layout->view);
    i64 interval_ns = max_i64(listing->unpacked.report.dur_ns, 1);

    for (int id = 0; id < COLUMN_COUNT; id++) {
        bool sorted = id == (int)layout->sorted;
        int style = sorted ? STYLE_CHOSEN : STYLE_TITLES;
        int left = getcurx(stdscr);
        char title[48];

        if (!layout->widths[id])
            continue;
        snprintf(title, sizeof(title), id == COLUMN_BAR ? "%s 0-%lld%%" : "%s",
                 column_title(id, layout->view), max_i64(listing->scale_ns / interval_ns, 1) * 100);
        paint_cell(style, title, layout->widths[id], is_right_aligned(id));
        paint(style, !sorted ? " " : rises ? paint_symbol("▲", "^") : paint_symbol("▼", "v"));
        draw_target(screen, left, KEY_SORT_BY(id));
    }
    paint_until(STYLE_TITLES, COLS);
}

static struct short_text number_text(enum column_kind kind, i64 number, i64 interval_ns)
{
    struct short_text whole;

    if (number == UNMEASURED || kind == SHOW_COUNT)
        return text_count(number);
    if (kind == SHOW_PERCENT)
        return text_percent(number, interval_ns);
    if (kind == SHOW_DURATION)
        return text_duration(number);
    if (kind == SHOW_RATE) {
        double rate = (double)number * SECOND / (double)max_i64(interval_ns, 1);

        return number && rate < 0.5 ? (struct short_text){"<1"} : text_count((i64)(rate + 0.5));
    }
    snprintf(whole.text, sizeof(whole.text), "%lld", number);
    return whole;
}

static void draw_text(enum column_id id, const struct layout *layout, const struct row *row,
                      int style)
{
    const char *text = column_text(id, layout->view, row);
    char shortened[PATH_MAX];

    if (id == COLUMN_CGROUP || layout->view == KEY_CGROUP) {
        shorten_cgroup(shortened, sizeof(shortened), text, layout->widths[id]);
        text = shortened;
    }
    paint_cell(style, text, layout->widths[id], false);
}

static void draw_number(enum column_id id, const struct layout *layout, const struct row *row,
                        i64 interval_ns, bool chosen)
{
    const struct column *column = &columns_of_top[id];
    i64 number = column_number(id, layout->view, row);
    bool is_state = column->state != STATE_UNKNOWN;
    int style = is_state ? (int)column->state : STYLE_PLAIN;

    if (column->kind != SHOW_ID && number <= (is_state ? interval_ns / 2000 : 0))
        style = STYLE_FAINT;
    paint_cell(chosen ? STYLE_CHOSEN : style, number_text(column->kind, number, interval_ns).text,
               layout->widths[id], true);
}

static void draw_row(const struct layout *layout, const struct listing *listing,
                     const struct row *row, bool chosen)
{
    int plain = chosen ? STYLE_CHOSEN : STYLE_PLAIN;

    for (int id = 0; id < COLUMN_COUNT; id++) {
        if (!layout->widths[id])
            continue;
        if (id == COLUMN_BAR)
            paint_bar(row->totals->ns, listing->scale_ns, layout->widths[id]);
        else if (columns_of_top[id].kind == SHOW_TEXT)
            draw_text(id, layout, row, chosen || id == COLUMN_NAME ? plain : STYLE_FAINT);
        else
            draw_number(id, layout, row, listing->unpacked.report.dur_ns, chosen);
        paint(plain, " ");
    }
    paint_until(plain, COLS);
}

int draw_table(struct screen *screen, int y, int bottom)
{
    struct listing *listing = screen_listing(screen);
    struct layout layout = {listing->view, order_column(&screen->query.order, listing->view)};
    i64 count = (i64)listing->lines.count;
    int height = bottom - y - 1;

    if (height < 1)
        return y;
    lay_out(&layout, listing);
    move(y++, 0);
    draw_titles(screen, &layout, listing);
    screen->table_top = y;
    screen->table_height = height;
    listing->scroll = clamp_i64(listing->scroll, listing->cursor - height + 1, listing->cursor);
    listing->scroll = clamp_i64(listing->scroll, 0, count - height);
    for (i64 line = listing->scroll; line < count && y < bottom; line++) {
        move(y++, 0);
        draw_row(&layout, listing, listing->lines.items[line].row, line == listing->cursor);
    }
    if (!count && screen->frame) {
        move(y++, 1);
        paint(STYLE_FAINT, listing->row_count ? "No row matches." : "No thread in this interval.");
    }
    return y;
}
