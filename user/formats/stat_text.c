/* `stat` for people: a table for each report, and the histograms of --hist. */
#include <limits.h>
#include <sys/ioctl.h>

#include "base/text.h"
#include "formats/escape.h"
#include "formats/stat.h"
#include "formats/table.h"

/* The heading, the titles, the note on what is left out, a blank line and the cursor's. */
#define FRAME_LINES 5
#define FEWEST_ROWS 10
#define BAR_WIDTH 40

/* A terminal gets one screen of each report, unless the user said otherwise. */
static size_t rows_that_fit(struct out *out, const struct stat_page *page)
{
    struct winsize size;

    if (page->limited || ioctl(out->fd, TIOCGWINSZ, &size) || !size.ws_row)
        return page->shown;
    return min_i64((i64)page->shown, max_i64(size.ws_row - FRAME_LINES, FEWEST_ROWS));
}

static struct time_text heading_time(const struct stat_page *page, i64 ts)
{
    const struct run *run = page->run;
    int decimals = time_decimals(page->interval_ns);

    if (run->clock == CLOCK_NAME_BOOTTIME || run->clock == CLOCK_NAME_RELATIVE)
        return text_time(run_time(run, ts), TIME_SECONDS, 3);
    return text_time(ts + run->realtime_offset_ns, TIME_OF_DAY, decimals);
}

static void write_heading(struct out *out, const struct stat_page *page, i64 ts)
{
    const struct report *report = page->report;
    i64 sums[STATE_COUNT] = {0};

    for (size_t i = 0; i < report->count; i++) {
        for (int state = 0; state < STATE_COUNT; state++)
            sums[state] += report->usages[i].totals->ns[state];
    }
    out_string(out, heading_time(page, ts).text);
    out_printf(out, "  in %s: ran %s, waited %s", text_duration(report->dur_ns).text,
               text_duration(sums[STATE_RUN]).text, text_duration(sums[STATE_WAIT]).text);
    if (sums[STATE_THROTTLED])
        out_printf(out, ", throttled %s", text_duration(sums[STATE_THROTTLED]).text);
    if (sums[STATE_BLOCKED])
        out_printf(out, ", blocked %s", text_duration(sums[STATE_BLOCKED]).text);
    out_char(out, '\n');
}

static bool was_multiplexed(const struct stat_page *page, size_t index, size_t shown)
{
    for (size_t i = 0; i < shown; i++) {
        i64 share = stat_value(page->fields, index, page->report, &page->rows[i], NULL).number;

        if (share != UNMEASURED && share < 1000000)
            return true;
    }
    return false;
}

/* Events come before the counts of switches, which a narrow terminal should drop first. */
static size_t order_columns(const struct stat_page *page, size_t shown, size_t *order)
{
    const struct stat_fields *fields = page->fields;
    size_t details = stat_fields_find(fields, "wait_max_ns");
    size_t events = fields->events->count;
    size_t count = 0;

    for (size_t i = 0; i < details; i++)
        order[count++] = i;
    for (size_t i = fields->first_event; i < fields->first_event + events; i++) {
        order[count++] = i;
        if (was_multiplexed(page, i + events, shown))
            order[count++] = i + events;
    }
    for (size_t i = details; i < fields->first_event; i++)
        order[count++] = i;
    return count;
}

static void write_table(struct out *out, const struct stat_page *page, size_t shown)
{
    struct field columns[MAX_STAT_FIELDS];
    size_t order[MAX_STAT_FIELDS];
    size_t count = order_columns(page, shown, order);
    int cgroup = stat_fields_find(page->fields, "cgroup");

    for (size_t i = 0; i < count; i++)
        columns[i] = page->fields->fields[order[i]];

    struct table *table = table_new(columns, count);

    for (size_t row = 0; row < shown; row++) {
        union value cells[MAX_STAT_FIELDS];
        struct stat_values values;
        char path[PATH_MAX];

        stat_values(page->fields, page->report, &page->rows[row], &values);
        if (cgroup >= 0 && values.values[cgroup].text) {
            cgroup_abbreviate(path, sizeof(path), values.values[cgroup].text);
            values.values[cgroup].text = path;
        }
        for (size_t i = 0; i < count; i++)
            cells[i] = values.values[order[i]];
        table_add(table, cells);
    }
    table_write(table, out);
    table_free(table);
}

/* A line for each power of two: finer would not fit a screen. JSON has every bucket. */
static void write_histogram(struct out *out, const char *title, const struct histogram *histogram)
{
    i64 lines[BUCKET_COUNT / 4] = {0};
    i64 highest = 0;
    i64 total = 0;
    int first = -1;
    int last = -1;

    for (int bucket = 0; histogram && bucket < BUCKET_COUNT; bucket++) {
        /* Below a microsecond there is nothing to tell apart. */
        int line = (int)max_i64(bucket / 4, bucket_of(1023) / 4);

        if (!histogram_count(histogram, bucket))
            continue;
        lines[line] += (i64)histogram_count(histogram, bucket);
        total += (i64)histogram_count(histogram, bucket);
        highest = max_i64(highest, lines[line]);
        first = first < 0 ? line : first;
        last = line;
    }
    out_printf(out, "\n%s: %s\n", title, total ? text_count(total).text : "none");
    for (int line = first; total && line <= last; line++) {
        i64 from = bucket_floor(line * 4);

        out_printf(out, "  %7s - %-7s %6s ", text_duration(from < 1024 ? 0 : from).text,
                   text_duration(bucket_floor(line * 4 + 4)).text, text_count(lines[line]).text);
        out_repeat(out, '#', (int)((lines[line] * BAR_WIDTH + highest - 1) / highest));
        out_char(out, '\n');
    }
}

static void write_histograms(struct out *out, const struct stat_page *page)
{
    static const char *const titles[] = {"Waits for a CPU", "Run slices", "Off-CPU stretches"};
    struct totals all = {0};

    for (size_t i = 0; i < page->count; i++)
        totals_add(&all, page->rows[i].totals);
    for (int kind = 0; kind < HISTOGRAM_KINDS; kind++)
        write_histogram(out, titles[kind], all.histograms[kind]);
    totals_clear(&all);
}

void stat_text(struct out *out, const struct stat_page *page, const struct event *event)
{
    if (event->type == EVENT_LOST) {
        out_printf(out, "Lost: %s ",
                   event->lost.count == UNMEASURED ? "some" : text_count(event->lost.count).text);
        escape_terminal(out, event->lost.what);
        out_printf(out, " in %s, which the next totals lack\n",
                   text_duration(event->lost.dur_ns).text);
    }
    if (!page->report)
        return;

    size_t shown = rows_that_fit(out, page);

    write_heading(out, page, event->ts);
    write_table(out, page, shown);
    if (shown < page->count)
        out_printf(out, "... and %zu more, left out; --limit 0 shows all\n", page->count - shown);
    if (page->histograms)
        write_histograms(out, page);
    if (page->interval_ns)
        out_char(out, '\n');
}
