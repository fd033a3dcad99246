/* An open row: what it is, a histogram of its waits, and its recent history. */
#include <string.h>

#include "views/top/paint.h"
#include "views/top/screen.h"

/* Each line of the histogram is four times as wide as the one before, from 2^12 ns. */
#define BINS 9
#define FIRST_BOUND_LOG 12
#define HISTOGRAM_WIDTH 36
#define LEAST_TABLE_LINES 3

static void draw_subject(const struct mark *subject, const struct row *row)
{
    const struct identity *who = row ? row->who : &subject->who;
    char cgroup[PATH_MAX];

    paint(STYLE_PLAIN, subject->key == KEY_COMM ? "name" : key_names[subject->key]);
    if (subject->key == KEY_CPU)
        paintf(STYLE_STRONG, " %d", subject->cpu);
    if (subject->key == KEY_THREAD || subject->key == KEY_PROCESS)
        paintf(STYLE_STRONG, " %d", subject->key == KEY_THREAD ? who->tid : who->pid);
    if (subject->key == KEY_THREAD || subject->key == KEY_COMM)
        paintf(STYLE_STRONG, " %s", who->comm);
    if (subject->key == KEY_PROCESS)
        paintf(STYLE_STRONG, " %s", who->process);
    if (subject->key == KEY_THREAD)
        paintf(STYLE_FAINT, " of %d %s", who->pid, who->process);
    if (!row)
        paint(STYLE_ALERT, " not in this interval ");
    if (subject->key == KEY_CPU || subject->key == KEY_COMM || !*subject->cgroup)
        return;
    paint(STYLE_FAINT, subject->key == KEY_CGROUP ? " " : " in ");
    shorten_cgroup(cgroup, sizeof(cgroup), who->cgroup ? who->cgroup : subject->cgroup,
                   COLS - 1 - getcurx(stdscr));
    paint(subject->key == KEY_CGROUP ? STYLE_STRONG : STYLE_FAINT, cgroup);
}

static i64 bin_bound(int bin)
{
    return 1LL << (FIRST_BOUND_LOG + 2 * bin);
}

static void draw_histogram(const struct totals *totals, int y, int width)
{
    const struct histogram *waits = totals->histograms[HISTOGRAM_WAIT];
    i64 counts[BINS] = {0};
    i64 most = 1;
    int bin = 0;

    for (u32 bucket = 0; waits && bucket < BUCKET_COUNT; bucket++) {
        bin += bin < BINS - 1 && bucket_floor(bucket) == bin_bound(bin);
        counts[bin] += (i64)histogram_count(waits, bucket);
        most = max_i64(most, counts[bin]);
    }
    move(y++, 0);
    paint(STYLE_STRONG, "Waits");
    paint(STYLE_FAINT, "  p50 ");
    paint(STYLE_PLAIN, text_duration(totals_wait_quantile(totals, 500)).text);
    paint(STYLE_FAINT, "  p99 ");
    paint(STYLE_PLAIN, text_duration(totals_wait_quantile(totals, 990)).text);
    for (bin = 0; bin < BINS; bin++) {
        bool last = bin == BINS - 1;
        int room = width - (int)sizeof("< 4.10us 12.3k ");

        move(y + bin, 0);
        paintf(STYLE_FAINT, "%c %6s ", last ? '>' : '<', text_duration(bin_bound(bin - last)).text);
        paintf(counts[bin] ? STYLE_PLAIN : STYLE_FAINT, "%5s ", text_count(counts[bin]).text);
        /* Rounded up: the rare long wait is the one to see. */
        for (i64 cells = (counts[bin] * room + most - 1) / most; cells > 0; cells--)
            paint_block(STATE_WAIT);
    }
}

/* The past `age` intervals before the one shown, or NULL. */
static const struct past *past_at(const struct detail *detail, const struct frame *shown, int age)
{
    i64 number = shown->number - age;
    const struct past *past = &detail->history[max_i64(number, 0) % HISTORY_LENGTH];

    return number > 0 && past->number == number ? past : NULL;
}

static double awake_share(const struct past *past)
{
    return (double)awake_ns(past->ns) / (double)max_i64(past->dur_ns, 1);
}

/* The least of 1, 2, 5, 10, 20 or 50 percent, or of whole threads, that holds a share. */
static i64 round_scale(double share)
{
    i64 percent = 1;

    if (share > 1)
        return (i64)(share + 0.99) * 100;
    for (int step = 0; (double)percent < share * 99; step++)
        percent = step % 3 == 1 ? percent * 5 / 2 : percent * 2;
    return percent;
}

static void draw_history(const struct detail *detail, const struct frame *shown, int y, int left)
{
    int length = (int)min_i64(COLS - 1 - left, HISTORY_LENGTH);
    double most = 0;
    i64 span_ns = 0;
    i64 percent;

    for (int age = 0; age < length; age++) {
        const struct past *past = past_at(detail, shown, age);

        most = past && awake_share(past) > most ? awake_share(past) : most;
        span_ns += past ? past->dur_ns : 0;
    }
    percent = round_scale(most);
    move(y, left);
    paint(STYLE_STRONG, "History");
    paintf(STYLE_FAINT, "  last %s, 0-%lld%%", text_duration(span_ns).text, percent);
    for (int age = 0; age < length; age++) {
        const struct past *past = past_at(detail, shown, age);
        enum state cells[BINS];

        if (!past)
            continue;
        bar_cells(past->ns, past->dur_ns / 100 * percent, BINS, cells);
        for (int cell = 0; cell < BINS; cell++) {
            move(y + BINS - cell, left + length - 1 - age);
            paint_upright_block(cells[cell]);
        }
    }
}

static const struct row *row_of_subject(const struct detail *detail)
{
    for (size_t i = 0; i < detail->itself.row_count; i++) {
        const struct row *row = &detail->itself.rows[i];

        if (mark_matches(&detail->subject, row->who, row->cpu))
            return row;
    }
    return NULL;
}

int draw_detail(struct screen *screen, int y, int bottom)
{
    static const struct totals nothing;
    const struct detail *detail = screen_detail(screen);
    const struct row *row = row_of_subject(detail);
    int width = (int)min_i64(max_i64(COLS / 3, HISTOGRAM_WIDTH), COLS);

    move(y++, 0);
    draw_subject(&detail->subject, row);
    if (bottom - y < 1 + BINS + LEAST_TABLE_LINES)
        return y;
    draw_histogram(row ? row->totals : &nothing, y, width);
    if (COLS - width >= HISTOGRAM_WIDTH / 2)
        draw_history(detail, screen->frame, y, width + 1);
    return y + 1 + BINS + (bottom - y > 2 * BINS);
}
