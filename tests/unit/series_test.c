/* serve's counters, against sums that the test keeps for itself. */
#include "views/serve/exposition.h"

#include <limits.h>
#include <stdint.h>

#include "unit.h"

typedef VEC(char) text;

static int append(void *context, const void *bytes, size_t size)
{
    text *into = context;

    vec_reserve(into, into->count + size + 1);
    memcpy(into->items + into->count, bytes, size);
    into->count += size;
    into->items[into->count] = '\0';
    return 0;
}

static void assert_exposes(const struct series_set *set, const char *wanted, bool present)
{
    text body = {0};
    struct out *out = out_to_sink(append, &body);

    exposition_write(out, set, &(struct run){.kernel = "6.1"});
    out_close(out);
    if (!body.items || (strstr(body.items, wanted) != NULL) != present)
        fail_msg("%s is %s", wanted, present ? "missing" : "still there");
    vec_free(&body);
}

static struct series_set *set_of(const char *keys, i64 max_groups, i64 expire_ns)
{
    struct grouping grouping;

    assert_int_equal(grouping_parse(&grouping, keys), 0);
    return series_new(&grouping, &(struct series_limits){max_groups, expire_ns});
}

static void report(struct series_set *set, i64 ts, const struct usage *usages, size_t count)
{
    struct report body = {SECOND, usages, count};

    series_add(set, &(struct event){.type = EVENT_REPORT, .ts = ts, .report = &body});
}

static void each_wait_falls_under_the_right_bound(void **state)
{
    struct series_set *set = set_of("cgroup", 10, SECOND);
    struct identity who = {.id = 1, .cgroup = "/a"};
    struct totals totals = {0};
    i64 below[WAIT_BOUNDS + 1] = {0};
    unsigned seed = 1;

    for (int i = 0; i < 20000; i++) {
        i64 ns = (1LL << rand_r(&seed) % 36) - i / 2 % 2;
        int bound = 0;

        ns += i % 2 ? rand_r(&seed) % (ns + 1) : 0;
        histogram_add(&totals.histograms[HISTOGRAM_WAIT], bucket_of(ns), 1);
        while (bound < WAIT_BOUNDS && ns >= wait_bounds_ns[bound])
            bound++;
        below[bound]++;
    }
    report(set, 0, &(struct usage){&who, -1, &totals}, 1);
    assert_memory_equal(set->groups.items[0]->waits, below, sizeof(below));
    assert_exposes(set, "_bucket{cgroup=\"/a\",le=\"+Inf\"} 20000\n", true);
    assert_exposes(set, "le=\"0.001048576\"", true);
    totals_clear(&totals);
    series_free(set);
}

static void seconds_are_exact_past_64_bits(void **state)
{
    struct series_set *set = set_of("system", 1, SECOND);
    struct identity who = {.id = 1};
    struct totals totals = {.ns = {[STATE_RUN] = 1, [STATE_SLEEP] = 4000000000000000001}};

    for (int i = 0; i < 10; i++)
        report(set, i, &(struct usage){&who, -1, &totals}, 1);
    assert_exposes(set, "\ntidemark_thread_seconds_total{state=\"sleep\"} 40000000000.00000001\n",
                   true);
    assert_exposes(set, "\ntidemark_thread_seconds_total{state=\"run\"} 0.00000001\n", true);
    assert_exposes(set, "\ntidemark_migrations_total 0\n", true);
    series_free(set);
}

static void under_churn_the_bound_holds_and_nothing_is_lost(void **state)
{
    struct series_set *set = set_of("process", 50, LLONG_MAX);
    struct identity who[20];
    struct totals totals[20];
    struct usage usages[20];
    unsigned seed = 2;
    i64 given = 0;

    for (i64 ts = 0; ts < 300; ts++) {
        i64 held;

        for (int i = 0; i < 20; i++) {
            who[i] = (struct identity){.id = i + 1, .pid = rand_r(&seed) % 500, .process = "p"};
            totals[i] = (struct totals){.ns[STATE_RUN] = rand_r(&seed)};
            usages[i] = (struct usage){&who[i], -1, &totals[i]};
            given += totals[i].ns[STATE_RUN];
        }
        report(set, ts, usages, 20);
        held = (i64)set->other.ns[STATE_RUN];
        vec_for_each (group, &set->groups)
            held += (i64)(*group)->ns[STATE_RUN];
        assert_int_equal(held, given);
        assert_in_range(set->groups.count, 1, 50);
    }
    series_free(set);
}

static void the_busiest_gets_the_place_that_an_expired_group_leaves(void **state)
{
    struct series_set *set = set_of("cgroup", 1, 10 * SECOND);
    struct totals idle = {.ns[STATE_SLEEP] = SECOND};
    struct totals busy = {.ns[STATE_WAIT] = SECOND};
    struct usage first = {&(struct identity){.id = 1, .cgroup = "/old.service"}, -1, &idle};
    struct usage later[] = {{&(struct identity){.id = 2, .cgroup = "/idle"}, -1, &idle},
                            {&(struct identity){.id = 3, .cgroup = "/busy"}, -1, &busy}};

    report(set, 0, &first, 1);
    report(set, 10 * SECOND, later, 2);
    assert_exposes(set, "info{cgroup=\"/old.service\",unit=\"old.service\"} 1\n", true);
    assert_exposes(set, "tidemark_groups_folded 2\n", true);
    report(set, 11 * SECOND, later, 2);
    assert_exposes(set, "/old", false);
    report(set, 12 * SECOND, later, 2);
    assert_exposes(set, "{cgroup=\"/busy\",state=\"wait\"} 1\n", true);
    assert_exposes(set, "{cgroup=\"(other)\",state=\"wait\"} 2\n", true);
    assert_exposes(set, "{cgroup=\"(other)\",state=\"sleep\"} 3\n", true);
    series_free(set);
}

static void a_loss_of_unknown_size_is_never_shown_as_zero(void **state)
{
    struct series_set *set = set_of("cgroup", 1, SECOND);

    series_add(set, &(struct event){.type = EVENT_LOST, .lost = {"threads", 3}});
    series_add(set, &(struct event){.type = EVENT_LOST, .lost = {"threads", 4}});
    series_add(set, &(struct event){.type = EVENT_LOST, .lost = {"events", UNMEASURED}});
    assert_exposes(set, "\ntidemark_lost_total{what=\"threads\"} 7\n", true);
    assert_exposes(set, "\ntidemark_loss_reports_total 3\n", true);
    assert_exposes(set, "what=\"events\"", false);
    series_free(set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_wait_falls_under_the_right_bound),
        cmocka_unit_test(seconds_are_exact_past_64_bits),
        cmocka_unit_test(under_churn_the_bound_holds_and_nothing_is_lost),
        cmocka_unit_test(the_busiest_gets_the_place_that_an_expired_group_leaves),
        cmocka_unit_test(a_loss_of_unknown_size_is_never_shown_as_zero),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
