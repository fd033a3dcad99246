#include "views/top/screen.h"

#include <stdio.h>

const struct view_tab tabs[TAB_COUNT] = {
    {KEY_THREAD, "Threads"}, {KEY_PROCESS, "Processes"}, {KEY_CGROUP, "Cgroups"},
    {KEY_CPU, "CPUs"},       {KEY_COMM, "Names"},
};

struct detail *screen_detail(const struct screen *screen)
{
    return screen->details.count ? screen->details.items[screen->details.count - 1] : NULL;
}

void screen_close_row(struct screen *screen)
{
    struct detail *detail = screen_detail(screen);

    if (!detail)
        return;
    listing_free(&detail->threads);
    listing_free(&detail->itself);
    free(detail);
    screen->details.count--;
    screen->needs_load = true;
}

void screen_open_row(struct screen *screen)
{
    struct listing *listing = screen_listing(screen);
    const struct row *row = listing_current(listing);
    struct detail *parent = screen_detail(screen);
    struct detail *detail;

    if (!row)
        return;
    detail = xcalloc(1, sizeof(*detail));
    mark_set(&detail->subject, listing->view, row);
    detail->itself.view = listing->view;
    detail->itself.scope = detail->subject;
    detail->threads.view = KEY_THREAD;
    detail->threads.scope = detail->subject;
    if (listing->view == KEY_THREAD) {
        /* A thread is listed among its fellows: those it was chosen from, or its process's. */
        detail->threads.scope = parent ? listing->scope : detail->subject;
        detail->threads.scope.key = parent ? listing->scope.key : KEY_PROCESS;
        detail->threads.followed = detail->subject;
        detail->threads.following = true;
        detail->threads.scroll = parent ? listing->scroll : 0;
    }
    if (parent && parent->subject.key == KEY_THREAD)
        screen_close_row(screen);
    *vec_add(&screen->details) = detail;
    screen->needs_load = true;
}

void screen_set_view(struct screen *screen, enum key view)
{
    while (screen->details.count)
        screen_close_row(screen);
    listing_free(&screen->main);
    screen->main.view = view;
    screen->main.scope.key = KEY_SYSTEM;
    screen->needs_load = true;
}

void screen_free(struct screen *screen)
{
    screen_set_view(screen, KEY_THREAD);
    vec_free(&screen->details);
    vec_free(&screen->targets);
    frames_free(&screen->frames);
}

void screen_show(struct screen *screen, const struct frame *frame)
{
    screen->needs_load |= frame != screen->frame;
    screen->frame = frame;
}

void screen_step(struct screen *screen, i64 steps)
{
    const struct frames *frames = &screen->frames;
    i64 last = (i64)frames->list.count - 1;
    i64 wanted;

    if (!screen->frame)
        return;
    wanted = (i64)frames_index(frames, screen->frame) + screen->frames_wanted + steps;
    screen->frames_wanted = screen->replay && !screen->ended ? max_i64(wanted - last, 0) : 0;
    screen_show(screen, frames->list.items[clamp_i64(wanted, 0, last)]);
    if (wanted < 0 && screen->frame->number > 1)
        snprintf(screen->message, sizeof(screen->message), "Earlier intervals are no longer kept%s",
                 screen->replay ? ": start again with --from" : "");
}

static void load_history(struct detail *detail, const struct frames *frames,
                         const struct frame *shown)
{
    for (size_t i = frames_index(frames, shown) + 1; i--;) {
        const struct frame *frame = frames->list.items[i];
        struct past *past = &detail->history[frame->number % HISTORY_LENGTH];

        if (shown->number - frame->number >= HISTORY_LENGTH)
            break;
        if (past->number == frame->number)
            continue;
        past->number = frame->number;
        past->dur_ns = frame->dur_ns;
        frame_sum(frame, &detail->subject, past->ns);
    }
}

struct listing *screen_listing(struct screen *screen)
{
    struct detail *detail = screen_detail(screen);
    struct listing *listing = detail ? &detail->threads : &screen->main;
    struct query query = screen->query;

    if (!screen->frame)
        return listing;
    if (screen->needs_load)
        listing_load(listing, screen->frame);
    if (screen->needs_load && detail) {
        listing_load(&detail->itself, screen->frame);
        load_history(detail, &screen->frames, screen->frame);
    }
    /* The search that found a row would hide its threads. */
    if (detail)
        *query.search = '\0';
    if (screen->needs_load || screen->needs_select)
        listing_select(listing, &query);
    screen->needs_load = screen->needs_select = false;
    return listing;
}
