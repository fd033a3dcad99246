/* Ordering by time across CPUs, and the hash table under every look-up. */
#include "live/merge.h"

#include "base/map.h"
#include "unit.h"

#define LANES 5

struct numbered {
    struct timed timed;
    i64 serial;
};

static void all_comes_out_once_and_in_order(void **state)
{
    struct merge *merge = merge_new(LANES);
    i64 lane_ts[LANES] = {0};
    i64 last_serial[LANES] = {0};
    i64 serial = 0;
    i64 checksum = 0;
    i64 last_ts = -1000;

    /* Times start below zero, as they do before a trigger. */
    for (i64 limit = -1000; limit < 20000; limit += 100) {
        for (i64 count = limit < 10000 ? random_below(200) : 0; count--;) {
            int lane = (int)random_below(LANES + 1);
            struct numbered record = {{1, sizeof(record), 0, limit + random_below(300)}, ++serial};

            checksum += serial;
            if (lane == LANES) {
                merge_insert(merge, &record);
                continue;
            }
            if (lane_ts[lane])
                record.timed.ts = max_i64(record.timed.ts, lane_ts[lane]);
            lane_ts[lane] = record.timed.ts + !record.timed.ts;
            merge_append(merge, lane, &record, sizeof(record));
        }

        int lane;

        if (!random_below(4))
            merge_shed(merge);
        for (const struct numbered *record;
             (record = (const void *)merge_next(merge, limit, &lane));) {
            assert_true(record->timed.ts >= last_ts && record->timed.ts <= limit);
            last_ts = record->timed.ts;
            checksum -= record->serial;
            if (lane >= 0) {
                assert_true(record->serial > last_serial[lane]);
                last_serial[lane] = record->serial;
            }
        }
    }
    assert_true(serial > 5000);
    assert_int_equal(checksum, 0);
    merge_free(merge);
}

static void a_map_agrees_with_an_array(void **state)
{
    static char values[512];
    void *expected[COUNT_OF(values)] = {0};
    struct map map = {0};

    for (int i = 0; i < 200000; i++) {
        u64 index = random_below(COUNT_OF(values));
        u64 key = index << 32;

        assert_ptr_equal(map_get(&map, key), expected[index]);
        if (!random_below(100))
            map_shrink(&map);
        /* It fills and empties by turns. */
        if (random_below(20) > i / 10000 % 2 * 18) {
            expected[index] = &values[random_below(COUNT_OF(values))];
            map_put(&map, key, expected[index]);
        } else {
            assert_ptr_equal(map_remove(&map, key), expected[index]);
            expected[index] = NULL;
        }
    }
    map_free(&map, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_comes_out_once_and_in_order),
        cmocka_unit_test(a_map_agrees_with_an_array),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
