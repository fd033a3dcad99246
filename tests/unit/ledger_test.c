/* The merge of closed and open stretches into reports, against a timeline that is known. */
#include "records/ledger.h"

#include "unit.h"
#include "views/rows.h"

#define TICKS 4000
#define CPUS 3

static const struct identity someone = {.id = 7, .pid = 1, .tid = 1, .comm = "one"};

static void sum_report(const struct report *report, i64 ns[STATE_COUNT])
{
    memset(ns, 0, STATE_COUNT * sizeof(*ns));
    for (size_t i = 0; i < report->count; i++) {
        for (int state = 0; state < STATE_COUNT; state++) {
            assert_true(report->usages[i].totals->ns[state] >= 0);
            ns[state] += report->usages[i].totals->ns[state];
        }
    }
}

/* With `misjudges`, an open stretch is at times reported in a state that it turns out not to be. */
static void follow_a_thread(bool per_cpu, bool misjudges)
{
    struct ledger *ledger = ledger_new(0, per_cpu);
    i64 born = random_below(100);
    i64 open[STATE_COUNT] = {0};
    i64 interval[STATE_COUNT] = {0};
    i64 error[STATE_COUNT] = {0};
    i64 interval_start = born;
    enum state state = STATE_SLEEP;

    for (i64 ts = born + 1; ts <= TICKS; ts++) {
        struct life *life = ledger_life(ledger, 1);

        open[state]++;
        interval[state]++;
        if (!random_below(40) || ts == TICKS) {
            ledger_totals(ledger, life, (int)random_below(CPUS))->ns[state] += open[state];
            open[state] = 0;
            state = random_below(STATE_COUNT);
        }
        if (random_below(60) && ts < TICKS)
            continue;

        i64 claimed[STATE_COUNT] = {0};
        i64 reported[STATE_COUNT];
        struct report report;
        i64 total = 0;

        claimed[misjudges && !random_below(4) ? random_below(STATE_COUNT) : state] = open[state];
        life_identify(life, &someone, born);
        life_set_open(life, claimed, (int)random_below(CPUS));
        if (ts == TICKS)
            life_end(life, ts);
        assert_int_equal(ledger_close(ledger, ts, &report), 0);
        sum_report(&report, reported);
        for (int each = 0; each < STATE_COUNT; each++) {
            total += reported[each];
            error[each] += reported[each] - interval[each];
            interval[each] = 0;
            /* A misjudged advance is paid back, so errors do not pile up over the run. */
            assert_true(llabs(error[each]) <= (misjudges ? 400 : 0));
        }
        assert_int_equal(total, ts - interval_start);
        interval_start = ts;
        ledger_release(ledger);
    }
    ledger_free(ledger);
}

static void every_interval_gets_exactly_its_time(void **state)
{
    for (int round = 0; round < 100; round++)
        follow_a_thread(round % 2, false);
}

static void totals_add_up_when_open_stretches_are_misjudged(void **state)
{
    for (int round = 0; round < 100; round++)
        follow_a_thread(round % 2, true);
}

static void a_life_that_is_never_heard_of_again_is_given_up(void **state)
{
    struct ledger *ledger = ledger_new(0, false);
    struct life *life = ledger_life(ledger, 1);
    struct report report;

    life_identify(life, &someone, 0);
    life_set_open(life, (i64[STATE_COUNT]){[STATE_RUN] = 10}, 0);
    for (i64 ts = 10; ts <= 40; ts += 10) {
        assert_int_equal(ledger_unseen(ledger), ts == 20);
        assert_int_equal(ledger_close(ledger, ts, &report), ts == 30);
        assert_int_equal(report.count, ts <= 20);
        ledger_release(ledger);
    }
    ledger_free(ledger);
}

static void rows_count_a_thread_once(void **state)
{
    static const struct identity other = {.id = 8, .pid = 1, .tid = 2, .comm = "two"};
    static const struct totals ran = {.ns = {5}, .voluntary = 1};
    const struct usage usages[] = {{&someone, 0, &ran}, {&someone, 1, &ran}, {&other, 1, &ran}};
    const struct report report = {
        .usages = usages, .count = 3, .idle_ns = (i64[]){1, 2, 3}, .cpu_limit = 3};
    static const struct {
        const char *by;
        size_t rows;
        i64 threads;
        i64 run_ns;
    } cases[] = {{"thread", 2, 1, 10}, {"thread,cpu", 3, 1, 5}, {"process", 1, 2, 15},
                 {"comm", 2, 1, 10},   {"cpu", 3, 1, 5},        {"system", 1, 2, 15}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct grouping grouping;
        size_t count;

        assert_int_equal(grouping_parse(&grouping, cases[i].by), 0);

        struct rows *rows = rows_new(&grouping);
        const struct row *first = rows_group(rows, &report, &count);

        assert_int_equal(count, cases[i].rows);
        assert_int_equal(first->threads, cases[i].threads);
        assert_int_equal(first->totals->ns[STATE_RUN], cases[i].run_ns);
        rows_free(rows);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_interval_gets_exactly_its_time),
        cmocka_unit_test(totals_add_up_when_open_stretches_are_misjudged),
        cmocka_unit_test(a_life_that_is_never_heard_of_again_is_given_up),
        cmocka_unit_test(rows_count_a_thread_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
