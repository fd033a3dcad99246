#include "views/top/listing.h"

#include <string.h>

#include "base/parse.h"

void listing_free(struct listing *listing)
{
    vec_free(&listing->lines);
    unpacked_free(&listing->unpacked);
    rows_free(listing->grouper);
    *listing = (struct listing){0};
}

void listing_load(struct listing *listing, const struct frame *frame)
{
    rows_free(listing->grouper);
    listing->grouper = rows_new(&(struct grouping){listing->view, 1U << listing->view});
    frame_unpack(frame, &listing->scope, &listing->unpacked);
    listing->rows = rows_group(listing->grouper, &listing->unpacked.report, &listing->row_count);
}

enum column_id order_column(const struct order *order, enum key view)
{
    if (column_in_view(order->column, view))
        return order->column;
    if (order->column == COLUMN_ID || order->column == COLUMN_NAME)
        return view == KEY_CPU ? COLUMN_ID : COLUMN_NAME;
    return COLUMN_BAR;
}

bool order_rises(const struct order *order, enum key view)
{
    enum column_kind kind = columns_of_top[order_column(order, view)].kind;

    return (kind == SHOW_ID || kind == SHOW_TEXT) != order->reversed;
}

/* `id` is the search as a number, or UNMEASURED. */
static bool is_found(const struct row *row, enum key view, const char *search, i64 id)
{
    if (id != UNMEASURED && column_in_view(COLUMN_ID, view) &&
        (column_number(COLUMN_ID, view, row) == id || (view == KEY_THREAD && row->who->pid == id)))
        return true;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (columns_of_top[column].kind == SHOW_TEXT && column_in_view(column, view) &&
            strcasestr(column_text(column, view, row), search))
            return true;
    }
    return false;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_lines(const void *a, const void *b, void *rises)
{
    const struct line *x = a;
    const struct line *y = b;
    int order = x->text ? strverscmp(x->text, y->text) : COMPARE(x->number, y->number);

    if (order)
        return *(bool *)rises ? order : -order;
    /* Equal rows keep their places from one frame to the next. */
    order = COMPARE(x->row->who->tid, y->row->who->tid);
    return order ? order : COMPARE(x->row->cpu, y->row->cpu);
}

static void find_cursor(struct listing *listing)
{
    for (size_t i = 0; listing->following && i < listing->lines.count; i++) {
        const struct row *row = listing->lines.items[i].row;

        if (mark_matches(&listing->followed, row->who, row->cpu)) {
            listing->cursor = (i64)i;
            return;
        }
    }
    listing->cursor = clamp_i64(listing->cursor, 0, (i64)listing->lines.count - 1);
}

void listing_select(struct listing *listing, const struct query *query)
{
    enum key view = listing->view;
    enum column_id column = order_column(&query->order, view);
    bool by_text = columns_of_top[column].kind == SHOW_TEXT;
    bool rises = order_rises(&query->order, view);
    i64 interval_ns = max_i64(listing->unpacked.report.dur_ns, 1);
    i64 most_ns = 1;
    i64 id;

    if (!parse_integer(query->search, 0, INT_MAX, &id))
        id = UNMEASURED;
    listing->lines.count = 0;
    for (size_t i = 0; i < listing->row_count; i++) {
        const struct row *row = &listing->rows[i];
        i64 awake = awake_ns(row->totals->ns);

        if ((query->only_awake && !awake) ||
            (*query->search && !is_found(row, view, query->search, id)))
            continue;
        *vec_add(&listing->lines) =
            (struct line){row, by_text ? 0 : column_number(column, view, row),
                          by_text ? column_text(column, view, row) : NULL};
        most_ns = max_i64(most_ns, awake);
    }
    /* Whole threads, and a hundredth over does not rescale every bar. */
    listing->scale_ns = max_i64((most_ns + interval_ns * 99 / 100) / interval_ns, 1) * interval_ns;
    if (listing->lines.count)
        qsort_r(listing->lines.items, listing->lines.count, sizeof(struct line), compare_lines,
                &rises);
    find_cursor(listing);
}

void listing_move(struct listing *listing, i64 line)
{
    listing->cursor = clamp_i64(line, 0, (i64)listing->lines.count - 1);
    listing->following = listing->cursor > 0;
    if (listing->following)
        mark_set(&listing->followed, listing->view, listing_current(listing));
}

const struct row *listing_current(const struct listing *listing)
{
    return listing->lines.count ? listing->lines.items[listing->cursor].row : NULL;
}
