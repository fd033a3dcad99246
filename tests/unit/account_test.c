/* The thread state machine, and the histograms that its waits go into. */
#include "account.h"

#include <stdlib.h>

#include "records/report.h"
#include "unit.h"

static void a_sleep_is_what_the_wait_leaves(void **state)
{
    struct reading mark = {1000, 50, 70};
    struct stretch stretch = account_advance(&mark, &(struct reading){2000, 50, 370});
    i64 ns[STATE_COUNT] = {0};

    account_add(ns, &stretch, STATE_BLOCKED, 100);
    assert_memory_equal(ns, ((i64[]){0, 0, 200, 100, 0, 700}), sizeof(ns));
    assert_int_equal(stretch_wait(&stretch, STATE_BLOCKED, 100), 200);
}

static void uncharged_time_on_a_cpu_is_stolen(void **state)
{
    struct reading mark = {0};
    struct stretch stretch = account_advance(&mark, &(struct reading){1000, 900, 0});
    i64 ns[STATE_COUNT] = {0};

    account_add(ns, &stretch, STATE_RUN, 0);
    assert_memory_equal(ns, ((i64[]){900, 100, 0, 0, 0, 0}), sizeof(ns));
}

static void time_that_runs_backwards_is_no_time(void **state)
{
    struct reading mark = {1000, 10, 10};
    struct stretch stretch = account_advance(&mark, &(struct reading){900, 5, 20});

    assert_memory_equal(&stretch, &(struct stretch){0}, sizeof(stretch));
    assert_int_equal(mark.ts, 1000);
}

static void skewed_clocks_lose_no_run_or_wait_time(void **state)
{
    struct reading truth = {0};
    struct reading mark = {0};
    i64 ns[STATE_COUNT] = {0};
    i64 sum = 0;

    for (int i = 0; i < 100000; i++) {
        enum state began = random_below(STATE_COUNT);
        i64 run = random_below(500);
        i64 queued = random_below(500);

        truth = (struct reading){truth.ts + run + queued + random_below(3), truth.run_ns + run,
                                 truth.queued_ns + queued};

        struct reading skewed = {truth.ts + random_below(4000) - 2000, truth.run_ns,
                                 truth.queued_ns};
        struct stretch stretch = account_advance(&mark, &skewed);

        assert_true(stretch.run_ns >= 0 && stretch.queued_ns >= 0 && stretch.rest_ns >= 0);
        account_add(ns, &stretch, began, random_below(1000) - 250);
    }
    for (int each = 0; each < STATE_COUNT; each++)
        sum += ns[each];
    assert_int_equal(sum, mark.ts);
    assert_int_equal(ns[STATE_RUN], mark.run_ns);
    assert_in_range(truth.run_ns - mark.run_ns + truth.queued_ns - mark.queued_ns, 0, 20000);
}

static void each_duration_is_inside_its_bucket(void **state)
{
    for (int i = 0; i < 200000; i++) {
        i64 ns = i < 5000 ? i : random_below(1LL << (1 + random_below(40)));

        assert_in_range(ns, bucket_floor(bucket_of(ns)), bucket_floor(bucket_of(ns) + 1) - 1);
    }
    assert_int_equal(bucket_of(0x7fffffffffffffff), BUCKET_COUNT - 1);
}

static void bpf_finds_the_same_bucket(void **state)
{
    for (u32 bucket = 1; bucket <= BUCKET_COUNT + 80; bucket++) {
        i64 edge = bucket_floor(bucket);

        assert_int_equal(bucket_by_shifts(edge - 1), min_i64(bucket - 1, BUCKET_COUNT - 1));
        assert_int_equal(bucket_by_shifts(edge), min_i64(bucket, BUCKET_COUNT - 1));
    }
    for (int i = 0; i < 200000; i++) {
        i64 ns = random_below(1LL << (1 + random_below(62)));

        assert_int_equal(bucket_by_shifts(ns), bucket_of(ns));
    }
}

static void a_histogram_holds_what_an_array_would(void **state)
{
    struct histogram *sum = NULL;
    u64 truth[BUCKET_COUNT] = {0};
    u64 total = 0;

    for (int round = 0; round < 100; round++) {
        struct histogram *part = NULL;

        for (i64 left = random_below(8); left--;) {
            u32 bucket = random_below(BUCKET_COUNT);
            u64 count = 1 + random_below(1LL << 40);

            histogram_add(&part, bucket, count);
            truth[bucket] += count;
        }
        histogram_merge(&sum, part);
        free(part);
    }
    for (u32 bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        assert_int_equal(histogram_count(sum, bucket), truth[bucket]);
        if (truth[bucket])
            assert_int_equal(histogram_bucket_at(sum, total + 1), bucket);
        total += truth[bucket];
    }
    assert_int_equal(histogram_total(sum), total);
    free(sum);
}

static int compare(const void *a, const void *b)
{
    return (*(const i64 *)a > *(const i64 *)b) - (*(const i64 *)a < *(const i64 *)b);
}

static void merged_quantiles_are_within_an_eighth(void **state)
{
    for (int round = 0; round < 300; round++) {
        struct totals parts[3] = {0};
        struct totals sum = {0};
        i64 waits[500];
        i64 count = 1 + random_below(COUNT_OF(waits));

        for (i64 i = 0; i < count; i++) {
            struct totals *part = &parts[random_below(3)];

            waits[i] = random_below(1LL << (1 + random_below(1 + round % 36)));
            histogram_add(&part->histograms[HISTOGRAM_WAIT], bucket_of(waits[i]), 1);
            part->wait_max_ns = max_i64(part->wait_max_ns, waits[i]);
        }
        for (int i = 0; i < 3; i++) {
            totals_add(&sum, &parts[i]);
            totals_clear(&parts[i]);
        }
        qsort(waits, count, sizeof(*waits), compare);
        for (int permille = 500; permille < 1000; permille += 490) {
            i64 exact = waits[(count * permille + 999) / 1000 - 1];

            assert_true(llabs(totals_wait_quantile(&sum, permille) - exact) * 8 <= exact);
        }
        assert_int_equal(sum.wait_max_ns, waits[count - 1]);
        totals_clear(&sum);
    }
    assert_true(totals_wait_quantile(&(struct totals){0}, 500) == UNMEASURED);
}

static void a_multiplexed_counter_is_scaled(void **state)
{
    assert_int_equal(counter_scaled(&(struct counter){1000, 400, 100}), 4000);
    assert_int_equal(counter_scaled(&(struct counter){1000, 400, 400}), 1000);
    assert_int_equal(counter_scaled(&(struct counter){3000000000000, 4 * SECOND, SECOND}),
                     12000000000000);
    assert_true(counter_scaled(&(struct counter){0, 400, 0}) == UNMEASURED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sleep_is_what_the_wait_leaves),
        cmocka_unit_test(uncharged_time_on_a_cpu_is_stolen),
        cmocka_unit_test(time_that_runs_backwards_is_no_time),
        cmocka_unit_test(skewed_clocks_lose_no_run_or_wait_time),
        cmocka_unit_test(each_duration_is_inside_its_bucket),
        cmocka_unit_test(bpf_finds_the_same_bucket),
        cmocka_unit_test(a_histogram_holds_what_an_array_would),
        cmocka_unit_test(merged_quantiles_are_within_an_eighth),
        cmocka_unit_test(a_multiplexed_counter_is_scaled),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
