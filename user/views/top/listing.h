/* The rows of one table: a frame grouped, searched and sorted, with a cursor. */
#pragma once

#include "views/top/columns.h"
#include "views/top/frames.h"

struct order {
    enum column_id column;
    bool reversed; /* from the usual: numbers fall, ids and names rise */
};

struct query {
    char search[64];
    bool only_awake;
    struct order order;
};

struct line {
    const struct row *row;
    i64 number; /* what it sorts by */
    const char *text;
};

/* All zeros, then `view` and `scope`. */
struct listing {
    enum key view;
    struct mark scope;
    VEC(struct line) lines;
    size_t row_count; /* before the search */
    i64 scale_ns;     /* what a whole bar stands for */
    i64 cursor;
    i64 scroll;
    bool following; /* the cursor stays on `followed` when the order changes */
    struct mark followed;

    struct unpacked unpacked;
    struct rows *grouper;
    struct row *rows;
};

void listing_free(struct listing *listing);

/* Groups a frame. listing_select() must follow. */
void listing_load(struct listing *listing, const struct frame *frame);
void listing_select(struct listing *listing, const struct query *query);

/* Puts the cursor on a line, or on the nearest one. */
void listing_move(struct listing *listing, i64 line);

/* NULL in an empty table. */
const struct row *listing_current(const struct listing *listing);

/* The column that sorts this view: the chosen one if the view has it. */
enum column_id order_column(const struct order *order, enum key view);
bool order_rises(const struct order *order, enum key view);
