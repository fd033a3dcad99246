/* The top of the screen: the time, a meter for each CPU, and the states of all threads. */
#include <string.h>

#include "views/top/paint.h"
#include "views/top/screen.h"

#define LEAST_METER_WIDTH 19
#define MOST_METER_BAR 64

static void draw_time(const struct screen *screen)
{
    const struct run *run = screen->run;
    enum time_style style = screen->replay && COLS >= 100 ? TIME_WITH_DATE : TIME_OF_DAY;
    i64 ts = screen->frame->ts;

    paintf(STYLE_PLAIN, "  %s",
           text_time(ts + run->realtime_offset_ns, style, screen->time_decimals).text);
    if (run->clock != CLOCK_NAME_REALTIME && (screen->replay || run->clock != CLOCK_NAME_MONOTONIC))
        paintf(STYLE_FAINT, " (%s)",
               text_time(run_time(run, ts), TIME_SECONDS, (int)max_i64(screen->time_decimals, 3))
                   .text);
}

static void draw_status(const struct screen *screen)
{
    const struct frame *frame = screen->frame;
    i64 behind = screen->frames.added - frame->number;

    paint(STYLE_PLAIN, "  ");
    if (screen->replay && screen->ended)
        paintf(STYLE_CHOSEN, " %lld of %lld ", frame->number, screen->frames.added);
    else if (screen->replay)
        paintf(STYLE_CHOSEN, " %lld %s ", frame->number, screen->paused ? "of more" : "playing");
    else if (screen->paused)
        paintf(STYLE_CHOSEN, behind ? " paused, %lld back " : " paused ", behind);
    if (screen->lost)
        paintf(STYLE_ALERT, " lost %s ", text_count(screen->lost).text);
    else if (screen->loss_reports)
        paint(STYLE_ALERT, " lost some ");
}

static int draw_title(const struct screen *screen, int y)
{
    const struct frame *frame = screen->frame;

    move(y, 0);
    paint(STYLE_STRONG, "tidemark");
    if (!frame) {
        paint(STYLE_FAINT, screen->ended ? "  The recording holds no interval." : "  Measuring...");
        return y + 1;
    }
    draw_time(screen);
    paint(STYLE_FAINT, "  over ");
    paint(STYLE_PLAIN, text_duration(frame->dur_ns).text);
    paintf(STYLE_PLAIN, "  %lld", frame->threads);
    paint(STYLE_FAINT, frame->threads == 1 ? " thread" : " threads");
    draw_status(screen);
    return y + 1;
}

/* The bar is busy time. What the selected threads do not explain is drawn as faint dots. */
static void draw_meter(const char *label, const struct cpu_load *load, i64 whole_ns, int width)
{
    const int around = (int)sizeof("123 [100.0%] ") - 1;
    i64 busy_ns = clamp_i64(whole_ns - load->idle_ns, 0, whole_ns);
    i64 ns[STATE_COUNT] = {load->ns[STATE_RUN], load->ns[STATE_STOLEN]};

    ns[STATE_SLEEP] = max_i64(busy_ns - ns[STATE_RUN] - ns[STATE_STOLEN], 0);
    paintf(STYLE_FAINT, "%3s ", label);
    paint(STYLE_STRONG, "[");
    paint_bar(ns, whole_ns, (int)min_i64(width - around, MOST_METER_BAR));
    paintf(STYLE_PLAIN, "%5s%%", text_percent(busy_ns, whole_ns).text);
    paint(STYLE_STRONG, "] ");
}

static void add_load(struct cpu_load *sum, const struct cpu_load *load)
{
    sum->ns[STATE_RUN] += load->ns[STATE_RUN];
    sum->ns[STATE_STOLEN] += load->ns[STATE_STOLEN];
    sum->idle_ns += load->idle_ns;
}

/* One meter for all CPUs when theirs would take more than `most_lines`. */
static int draw_meters(const struct frame *frame, int y, int most_lines)
{
    struct cpu_load all = {0};
    int online = 0;
    int across = 1;
    int drawn = 0;

    vec_for_each (load, &frame->cpus) {
        if (load->idle_ns != UNMEASURED) {
            add_load(&all, load);
            online++;
        }
    }
    if (!online || most_lines < 1)
        return y;
    while ((across < 2 || online > across * most_lines) && online > across &&
           (COLS - 1) / (across * 2) >= LEAST_METER_WIDTH)
        across *= 2;
    if (online > across * most_lines) {
        move(y, 0);
        draw_meter("all", &all, frame->dur_ns * online, COLS - 1);
        return y + 1;
    }
    for (size_t cpu = 0; cpu < frame->cpus.count; cpu++) {
        int width = (COLS - 1) / across;

        if (frame->cpus.items[cpu].idle_ns == UNMEASURED)
            continue;
        move(y + drawn / across, drawn % across * width);
        draw_meter(text_count((i64)cpu).text, &frame->cpus.items[cpu], frame->dur_ns, width);
        drawn++;
    }
    return y + (online + across - 1) / across;
}

/* The mean number of threads in each state: a load average, taken apart. It is also the legend. */
static int draw_states(const struct frame *frame, int y)
{
    move(y, 0);
    if (COLS >= 100)
        paint(STYLE_FAINT, "Mean threads  ");
    for (size_t i = 0; i < STATE_COUNT; i++) {
        double threads = (double)frame->ns[bar_order[i]] / (double)max_i64(frame->dur_ns, 1);

        if (paint_has_colour())
            paint_block(bar_order[i]);
        paintf(bar_order[i], "%s ", state_name(bar_order[i]));
        paintf(STYLE_STRONG, "%.*f%s", (threads < 9.995) + (threads < 99.95), threads,
               COLS >= 100 ? "  " : " ");
    }
    return y + 1;
}

int draw_header(struct screen *screen, int y)
{
    y = draw_title(screen, y);
    if (!screen->frame)
        return y;
    y = draw_meters(screen->frame, y, screen_detail(screen) ? LINES / 20 : LINES / 6);
    y = draw_states(screen->frame, y);
    return y + (LINES >= 20);
}
