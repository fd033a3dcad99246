/* The ranking of who delayed whom. */
#include "views/delays.h"

#include <stdio.h>

#include "unit.h"

static void names_past_the_limit_are_summed_and_not_dropped(void **state)
{
    struct delays *delays = delays_new();
    struct identity who = {0};
    size_t count;
    i64 total = 0;

    for (int i = 0; i < 3 * MAX_PARTIES; i++) {
        snprintf(who.comm, sizeof(who.comm), "t%d", i);

        u32 party = delays_join(delays, &who);

        delays_begin(delays, party);
        for (u32 by = 0; by < 3; by++)
            delays_add(delays, by, 1, false);
    }

    const struct delay *const *ranked = delays_ranked(delays, &count);

    for (size_t i = 0; i < count; i++)
        total += ranked[i]->ns;
    assert_int_equal(total, 9 * MAX_PARTIES);
    assert_true(count <= MAX_DELAYS + 1);
    delays_free(delays);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_past_the_limit_are_summed_and_not_dropped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
