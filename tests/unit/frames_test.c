/* top's packed history gives back what went in, within its limits. */
#include "views/top/frames.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "unit.h"

#define THREADS 40

struct invented {
    struct identity who[THREADS];
    struct totals totals[THREADS];
    struct usage usages[THREADS];
    struct report report;
};

static const struct mark everything = {.key = KEY_SYSTEM};

static void clear(struct invented *sample)
{
    for (int i = 0; i < THREADS; i++)
        totals_clear(&sample->totals[i]);
}

/* Threads come, go, change name and change cgroup from one seed to the next. */
static void invent(struct invented *sample, unsigned seed)
{
    clear(sample);
    for (int i = 0; i < THREADS; i++) {
        struct totals *totals = &sample->totals[i];
        u64 id = 1 + i + (i % 4 ? 0 : THREADS * (u64)seed);

        sample->who[i] = (struct identity){id, i / 4, i, .cgroup = rand_r(&seed) % 9 ? "/a" : "/b"};
        snprintf(sample->who[i].comm, COMM_SIZE, "name%d", rand_r(&seed) % 9 ? 0 : 1);
        totals->ns[STATE_SLEEP] = SECOND;
        for (int waits = rand_r(&seed) % 3 * 5; waits--;) {
            int bucket = rand_r(&seed) % BUCKET_COUNT;

            totals->ns[bucket % STATE_COUNT] += rand_r(&seed);
            totals->involuntary++;
            histogram_add(&totals->histograms[HISTOGRAM_WAIT], bucket, rand_r(&seed));
        }
        sample->usages[i] = (struct usage){&sample->who[i], i % 2, totals};
    }
    sample->report = (struct report){SECOND, sample->usages, THREADS};
}

static void assert_same(const struct usage *got, const struct usage *wanted)
{
    const struct histogram *waits = wanted->totals->histograms[HISTOGRAM_WAIT];

    assert_int_equal(got->who->id, wanted->who->id);
    assert_int_equal(got->cpu, wanted->cpu);
    assert_string_equal(got->who->comm, wanted->who->comm);
    assert_string_equal(got->who->cgroup, wanted->who->cgroup);
    assert_memory_equal(got->totals, wanted->totals, offsetof(struct totals, histograms));
    assert_int_equal(!got->totals->histograms[HISTOGRAM_WAIT], !waits);
    for (u32 bucket = 0; bucket < BUCKET_COUNT; bucket++)
        assert_int_equal(histogram_count(got->totals->histograms[HISTOGRAM_WAIT], bucket),
                         histogram_count(waits, bucket));
}

static void kept_frames_are_exact_and_within_the_limits(void **state)
{
    static struct invented sample;
    struct frames frames = {0};
    struct unpacked unpacked = {0};
    const struct frame *spared = NULL;

    for (unsigned number = 1; number <= 500; number++) {
        invent(&sample, number);
        frames_add(&frames, &sample.report, number);
        spared = number == 7 ? frames.list.items[6] : spared;
        frames_trim(&frames, 100, 300000, spared);
        assert_in_range(frames.bytes, 1, 300000);
    }
    assert_int_equal(frames.list.items[0]->number, 7);
    assert_int_equal(frames.list.items[frames.list.count - 1]->number, 500);
    assert_in_range(frames.list.count, 10, 99);
    vec_for_each (frame, &frames.list) {
        invent(&sample, (*frame)->number);
        frame_unpack(*frame, &everything, &unpacked);
        assert_int_equal((*frame)->threads, THREADS);
        assert_int_equal(unpacked.report.count, THREADS);
        for (int i = 0; i < THREADS; i++)
            assert_same(&unpacked.report.usages[i], &sample.usages[i]);
    }
    clear(&sample);
    unpacked_free(&unpacked);
    frames_free(&frames);
    assert_int_equal(frames.bytes, 0);
}

static void a_mark_sums_what_its_row_sums(void **state)
{
    static struct invented sample;
    struct frames frames = {0};

    invent(&sample, 1);
    frames_add(&frames, &sample.report, 0);
    for (int key = 0; key < KEY_COUNT; key++) {
        struct rows *rows = rows_new(&(struct grouping){key, 1U << key});
        size_t count;
        const struct row *row = rows_group(rows, &sample.report, &count);

        assert_true(count);
        for (; count--; row++) {
            struct mark mark;
            i64 ns[STATE_COUNT];

            mark_set(&mark, key, row);
            frame_sum(frames.list.items[0], &mark, ns);
            assert_memory_equal(ns, row->totals->ns, sizeof(ns));
        }
        rows_free(rows);
    }
    clear(&sample);
    frames_free(&frames);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kept_frames_are_exact_and_within_the_limits),
        cmocka_unit_test(a_mark_sums_what_its_row_sums),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
