/* What top shows, shared by the files that draw it and the one that takes keys. */
#pragma once

#include "records/event.h"
#include "views/top/listing.h"

#define HISTORY_LENGTH 300

/* The views, in the order of their number keys. */
#define TAB_COUNT 5
extern const struct view_tab {
    enum key view;
    const char *title;
} tabs[TAB_COUNT];

/* An open row: its waits, its history and its threads. */
struct detail {
    struct mark subject;
    struct listing threads;
    struct listing itself; /* one row, or none in a frame that it is absent from */
    /* Entry N is of frame number N % HISTORY_LENGTH. */
    struct past {
        i64 number;
        i64 dur_ns;
        i64 ns[STATE_COUNT];
    } history[HISTORY_LENGTH];
};

/* A place that can be clicked, and the key that stands for the click. */
struct target {
    int y;
    int left;
    int right;
    int key;
};

/* Keys that no keyboard has. */
#define KEY_SORT_BY(column) (0x10000 + (column))

struct screen {
    const struct run *run;
    int time_decimals;
    bool replay;
    bool ended; /* the recording has no more */
    bool paused;
    i64 frames_wanted; /* steps forward that the recording has yet to give */
    i64 loss_reports;
    i64 lost;
    struct frames frames;
    const struct frame *frame; /* the one shown; NULL before the first */

    struct query query;
    struct listing main;
    VEC(struct detail *) details; /* a stack */
    bool searching;
    bool helping;
    bool quitting;
    char message[512];

    bool needs_load;
    bool needs_select;

    /* Where the last drawing put things. */
    VEC(struct target) targets;
    int table_top;
    int table_height;
};

void screen_free(struct screen *screen);
void screen_show(struct screen *screen, const struct frame *frame);

/* Moves through the frames, and asks a recording for those that are not read yet. */
void screen_step(struct screen *screen, i64 steps);
void screen_set_view(struct screen *screen, enum key view);
void screen_open_row(struct screen *screen);
void screen_close_row(struct screen *screen);

/* NULL when no row is open. */
struct detail *screen_detail(const struct screen *screen);

/* The table that has the cursor, brought up to date. */
struct listing *screen_listing(struct screen *screen);

void screen_take_key(struct screen *screen, int key);
void screen_draw(struct screen *screen);

/* The parts of a drawing. Each starts on line `y` and returns the first line below it. */
int draw_header(struct screen *screen, int y);
int draw_detail(struct screen *screen, int y, int bottom);
int draw_table(struct screen *screen, int y, int bottom);

/* Makes what was painted from `left` up to the cursor clickable. */
void draw_target(struct screen *screen, int left, int key);
