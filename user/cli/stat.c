/* tidemark stat: where each thread's time went. */
#include "formats/stat.h"

#include "base/parse.h"
#include "cli/command.h"

#define SHORTEST_INTERVAL MILLISECOND

enum {
    TEXT,
    JSON,
    CSV
};

static struct {
    struct grouping grouping;
    const char *sort;
    i64 limit;
    bool histograms;
    bool active;
} options = {.grouping = {KEY_THREAD, 1U << KEY_THREAD}};

/* A row with what it is sorted by. */
struct ranked {
    union value value;
    struct row row;
    char *owned_text;
};

struct stat {
    struct stat_fields fields;
    struct rows *rows;
    int sort; /* the index of a field */
    VEC(struct ranked) ranked;
};

static int add_event(void *context, const char *name)
{
    text_list *events = context;

    vec_for_each (event, events) {
        if (!strcmp(*event, name))
            return 0;
    }
    if (events->count == MAX_COUNTERS)
        return fail_usage("too many events: give -e at most %d", MAX_COUNTERS);
    *vec_add(events) = xstrdup(name);
    return 0;
}

static int set_events(const struct flag *flag, const char *text)
{
    int count = parse_list(text, add_event, flag->value);

    return count ? (int)min_i64(count, 0) : fail_usage("--event is empty: give it a name");
}

static int compare_numbers(i64 a, i64 b)
{
    return (a > b) - (a < b);
}

/* Ids and names go up, and amounts go down. */
static int compare_ranked(const void *first, const void *second, void *context)
{
    const struct ranked *a = first;
    const struct ranked *b = second;
    const struct field *field = context;
    int order;

    if (field->type == FIELD_TEXT)
        order = strcmp(a->owned_text, b->owned_text);
    else if (field->type == FIELD_ID)
        order = compare_numbers(a->value.number, b->value.number);
    else
        order = compare_numbers(b->value.number, a->value.number);
    if (!order)
        order = compare_numbers(b->row.totals->ns[STATE_WAIT], a->row.totals->ns[STATE_WAIT]);
    if (!order)
        order = compare_numbers(a->row.who->tid, b->row.who->tid);
    return order ? order : compare_numbers(a->row.cpu, b->row.cpu);
}

static bool ran(const struct totals *totals)
{
    return totals->ns[STATE_RUN] || totals->ns[STATE_STOLEN] || totals->voluntary ||
           totals->involuntary;
}

/* Sorts the rows in place, without those that --active leaves out. Returns how many are left. */
static size_t rank(struct stat *stat, const struct report *report, struct row *rows, size_t count)
{
    struct field *field = &stat->fields.fields[stat->sort];
    struct cgroup_owner owner;

    vec_shrink(&stat->ranked);
    stat->ranked.count = 0;
    vec_reserve(&stat->ranked, count + 1);
    for (size_t i = 0; i < count; i++) {
        if (options.active && !ran(rows[i].totals) && !grouping_has_fixed_rows(&options.grouping))
            continue;

        union value value = stat_value(&stat->fields, stat->sort, report, &rows[i], &owner);
        char *text = field->type == FIELD_TEXT ? xstrdup(value.text ? value.text : "") : NULL;

        *vec_add(&stat->ranked) = (struct ranked){value, rows[i], text};
    }
    qsort_r(stat->ranked.items, stat->ranked.count, sizeof(struct ranked), compare_ranked, field);
    for (size_t i = 0; i < stat->ranked.count; i++) {
        rows[i] = stat->ranked.items[i].row;
        free(stat->ranked.items[i].owned_text);
    }
    return stat->ranked.count;
}

static int handle(void *context, struct out *out, struct source *source, const struct event *event)
{
    static stat_format *const formats[] = {stat_text, stat_json, stat_csv};
    struct stat *stat = context;
    struct stat_page page = {
        .run = source->run,
        .fields = &stat->fields,
        .limited = flag_given("limit"),
        .histograms = options.histograms,
        .interval_ns = request.source.interval_ns,
    };

    if (event->type == EVENT_REPORT) {
        struct row *rows = rows_group(stat->rows, event->report, &page.count);

        page.report = event->report;
        page.rows = rows;
        page.count = rank(stat, event->report, rows, page.count);
        page.shown = options.limit ? (size_t)min_i64(options.limit, (i64)page.count) : page.count;
    }
    formats[request.format](out, &page, event);
    return 0;
}

static int configure(struct stat *stat)
{
    struct source_config *source = &request.source;
    const char *by_default = options.grouping.keys == 1U << KEY_CPU ? "cpu" : "run";

    source->want = grouping_wants(&options.grouping) | (options.histograms ? WANT_HISTOGRAMS : 0);
    if (!flag_given("interval") && !source->program && !source->recording)
        source->interval_ns = SECOND;
    if (source->interval_ns && source->interval_ns < SHORTEST_INTERVAL)
        return fail_usage("--interval is too short: give 1ms or more, or 0 for one report");
    if (options.histograms && request.format == CSV)
        return fail_usage("CSV has no room for --hist: use -f json or text");
    stat->sort = stat_fields_find(&stat->fields, options.sort ? options.sort : by_default);
    if (stat->sort < 0)
        return fail_usage("--sort knows no field '%s' in these rows: use one such as run, wait, "
                          "throttled, blocked, wait_max or voluntary",
                          options.sort);
    return 0;
}

static int run(void)
{
    struct stat stat = {.rows = rows_new(&options.grouping)};

    stat_fields_init(&stat.fields, &options.grouping, &request.source.counters);

    int result = configure(&stat);

    if (!result)
        result = request_stream(handle, &stat);
    stat_fields_free(&stat.fields);
    rows_free(stat.rows);
    vec_free(&stat.ranked);
    return result;
}

static const struct command stat_command = {
    .name = "stat",
    .rank = 1,
    .summary = "Where did each thread's time go?",
    .description = "Splits each thread's time into running, stolen, waiting for a CPU, throttled, "
                   "asleep and blocked. The six add up exactly, in every interval.",
    .formats = (const char *const[]){"text", "json", "csv", NULL},
    .flags =
        (const struct flag[]){
            {"interval", 'i', "T",
             "Report every T (default 1s); 0, the default with PROGRAM or -r, reports once at the "
             "end",
             flag_duration, &request.source.interval_ns},
            {"by", 0, "KEY[,KEY]", "A row for each of these, or for each pair; thread by default",
             flag_grouping, &options.grouping, key_names},
            {"event", 'e', "NAME[,NAME...]", "Also count these perf events", set_events,
             &request.source.counters},
            {"hist", 0, NULL, "Show how waits, run slices and off-CPU stretches are distributed",
             flag_true, &options.histograms},
            {"active", 0, NULL, "Leave out threads that never ran", flag_true, &options.active},
            {"sort", 0, "FIELD", "Order the rows by this field; run by default", flag_text,
             &options.sort},
            {"limit", 0, "N", "Give only the first N rows; 0 gives all, also on a terminal",
             flag_count, &options.limit},
            {0},
        },
    .examples =
        (const struct example[]){
            {"sudo tidemark stat", "The busiest threads of the whole system, each second"},
            {"sudo tidemark stat -- make -j2", "Where a build's time went"},
            {"sudo tidemark stat -p \"$(pidof redis-server)\" -f json | jq 'select(.wait_ns > "
             "1e6)'",
             "The seconds in which a thread waited for over 1 ms"},
            {"sudo tidemark stat --by cgroup --sort throttled", "Who is held back by a quota"},
            {"sudo tidemark stat -n java --by process --hist -i 0 -d 10s", "How long waits are"},
            {0},
        },
    .run = run,
};
REGISTER_COMMAND(stat_command);
