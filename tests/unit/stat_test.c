/* The formats of `stat`, on reports that a test host cannot be made to give. */
#include "formats/stat.h"

#include "unit.h"

static char captured[4096];

static int capture(void *context, const void *bytes, size_t size)
{
    *(char *)mempcpy(captured, bytes, size) = '\0';
    return 0;
}

/* One thread, whose `cycles` had a counter for a quarter of the time, and `branches` never. */
static const char *written(stat_format *format, const struct event *event, i64 interval_ns)
{
    struct counter counters[MAX_COUNTERS] = {{1000, 400, 100}, {0, 400, 0}};
    struct totals totals = {.ns[STATE_RUN] = 400, .counters = counters};
    struct identity who = {.id = 1, .pid = 7, .tid = 7, .comm = "spinner"};
    struct report report = {.dur_ns = 400};
    struct row row = {&who, -1, 1, UNMEASURED, &totals};
    text_list events = {(char *[]){"cycles", "branches"}, 2};
    struct grouping grouping = {KEY_THREAD, 1U << KEY_THREAD};
    struct out *out = out_to_sink(capture, NULL);
    struct stat_fields fields;
    struct run run = {0};
    struct stat_page page = {.run = &run, .fields = &fields, .interval_ns = interval_ns};

    stat_fields_init(&fields, &grouping, &events);
    if (event->type == EVENT_REPORT) {
        page.report = &report;
        page.rows = &row;
        page.count = page.shown = 1;
    }
    format(out, &page, event);
    out_close(out);
    stat_fields_free(&fields);
    return captured;
}

static void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no '%s' in: %s", part, text);
}

static void a_shared_counter_is_scaled_and_shows_its_coverage(void **state)
{
    const struct event event = {.type = EVENT_REPORT};

    assert_has(written(stat_json, &event, 0), "\"events\":{\"cycles\":4000,\"branches\":null},"
                                              "\"coverage\":{\"cycles\":0.25,\"branches\":0}");
    assert_has(written(stat_csv, &event, 0), ",4000,,0.25,0,,\n");
    assert_has(written(stat_text, &event, 0), " cycles COVERAGE branches COVERAGE ");
    assert_has(captured, "   4000    25.0%        -     0.0% ");
}

static void reports_within_a_second_have_different_headings(void **state)
{
    const struct event event = {.type = EVENT_REPORT, .ts = 3723 * SECOND + 250 * MILLISECOND};

    assert_has(written(stat_text, &event, SECOND), "01:02:03  in ");
    assert_has(written(stat_text, &event, SECOND / 4), "01:02:03.250  in ");
}

static void a_loss_that_was_not_counted_is_no_number(void **state)
{
    const struct event event = {
        .type = EVENT_LOST,
        .cpu = -1,
        .lost = {.what = "events", .count = UNMEASURED, .dur_ns = SECOND},
    };

    assert_has(written(stat_text, &event, 0), "Lost: some events in 1.00s");
    assert_has(written(stat_json, &event, 0), "\"count\":null");
    assert_has(written(stat_csv, &event, 0), ",events,\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shared_counter_is_scaled_and_shows_its_coverage),
        cmocka_unit_test(reports_within_a_second_have_different_headings),
        cmocka_unit_test(a_loss_that_was_not_counted_is_no_number),
    };

    setenv("TZ", "UTC", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
