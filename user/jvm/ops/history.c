#include "jvm/ops/history.h"

#include "base/alloc.h"

#define FIRST_CAPACITY 8

/* A closed stretch. It begins where the one before it ends. */
struct piece {
    i64 end;
    struct stretch stretch;
    i64 throttled_ns;
    enum state began;
};

static i64 length_of(const struct piece *piece)
{
    return piece->stretch.run_ns + piece->stretch.queued_ns + piece->stretch.rest_ns;
}

void history_restart(struct history *history, i64 ts, enum state state)
{
    history->mark = history->clocks = (struct reading){ts};
    history->state = state;
    history->known_from = ts;
    history->count = history->next = 0;
}

static void make_room(struct history *history, i64 *budget)
{
    u32 more = history->capacity ? history->capacity : FIRST_CAPACITY;

    if (history->count < history->capacity)
        return;
    /* It grows only while its pieces are in order from the first slot. */
    if (!history->capacity ||
        (!history->next && history->capacity < HISTORY_MAX && *budget >= more)) {
        history->next = history->capacity;
        history->capacity += more;
        history->pieces = xrealloc(history->pieces, history->capacity, sizeof(*history->pieces));
        *budget -= more;
        return;
    }
    history->known_from = history->pieces[history->next].end;
    history->count--;
}

void history_add(struct history *history, i64 ts, const struct growth *growth, enum state state,
                 i64 *budget)
{
    history->clocks.ts = ts;
    history->clocks.run_ns += growth->run_ns;
    history->clocks.queued_ns += growth->queued_ns;
    make_room(history, budget);

    struct piece *piece = &history->pieces[history->next];

    piece->stretch = account_advance(&history->mark, &history->clocks);
    piece->end = history->mark.ts;
    piece->throttled_ns = clamp_i64(growth->throttled_ns, 0, piece->stretch.queued_ns);
    piece->began = history->state;
    history->state = state;
    history->next = (history->next + 1) & (history->capacity - 1);
    history->count++;
}

static i64 overlap(i64 start, i64 end, i64 from, i64 to)
{
    return max_i64(min_i64(end, to) - max_i64(start, from), 0);
}

static i64 share(i64 ns, i64 part, i64 whole)
{
    return part == whole ? ns : (i64)((double)ns * (double)part / (double)whole);
}

/* A thread sleeps, is throttled and waits in that order. Time is stolen from it evenly. */
static void add_part(const struct piece *piece, i64 from, i64 to, i64 ns[STATE_COUNT])
{
    const struct stretch *whole = &piece->stretch;
    i64 queued_at = piece->end - whole->queued_ns;
    i64 before = overlap(piece->end - length_of(piece), queued_at, from, to);
    struct stretch part = {
        .run_ns = share(whole->run_ns, before, whole->run_ns + whole->rest_ns),
        .queued_ns = overlap(queued_at, piece->end, from, to),
    };

    part.rest_ns = before - part.run_ns;
    account_add(ns, &part, piece->began,
                overlap(queued_at, queued_at + piece->throttled_ns, from, to));
}

bool history_sum(const struct history *history, i64 from, i64 to, i64 ns[STATE_COUNT])
{
    if (history->state < STATE_COUNT)
        ns[history->state] += overlap(history->mark.ts, to, from, to);
    for (u32 age = 1; age <= history->count; age++) {
        const struct piece *piece =
            &history->pieces[(history->next - age) & (history->capacity - 1)];

        if (piece->end <= from)
            break;
        add_part(piece, from, to, ns);
    }
    return from >= history->known_from;
}

void history_free(struct history *history, i64 *budget)
{
    *budget += history->capacity;
    free(history->pieces);
    *history = (struct history){0};
}
