/* How the stall finder shares out a wait for a CPU. */
#include "stalls_machine.h"
#include "views/delays.h"

static void assert_behind(const struct stall *stall, u32 place, const char *name, i64 ns)
{
    assert_true(place < stall->behind_count);
    assert_string_equal(stall->behind[place].who.comm, name);
    assert_int_equal(stall->behind[place].ns, ns);
}

static void a_wait_is_shared_among_the_cpus_it_moved_over(void **state)
{
    boot(1);

    struct thread *victim = sleeper("victim");

    runner("first", 0);
    runner("second", 1);
    m.ts += MS;
    wake(victim, NULL);
    m.ts += 3 * MS;
    give((struct event){EVENT_MIGRATE, 0, .thread = victim, .migrate = {0, 1}});
    m.ts += 7 * MS;
    m.allowed = 7;
    run(1, victim, STATE_SLEEP);
    finish();
    assert_int_equal(m.worst->dur_ns, 10 * MS);
    assert_behind(m.worst, 0, "second", 7 * MS);
    assert_behind(m.worst, 1, "first", 3 * MS);
    assert_int_equal(m.worst->allowed_cpus, 3);
    assert_int_equal(m.worst->idle_cpu, 2);
    assert_int_equal(m.worst->idle_ns, 10 * MS);
}

static void a_wait_behind_a_storm_outlasts_the_history(void **state)
{
    boot(1);

    struct thread *victim = sleeper("victim");
    struct thread *pair[] = {sleeper("ping"), runner("pong", 0)};

    wake(victim, NULL);
    for (int i = 0; i < 100000; i++) {
        m.ts += i % 2 ? 3000 : 1000;
        run(0, pair[i % 2], STATE_WAIT);
    }
    finish();
    assert_true(m.worst->cut_end);
    assert_behind(m.worst, 0, "ping", 150 * MS);
    assert_behind(m.worst, 1, "pong", 50 * MS);
}

/* A thousand threads of two names take turns, and those of one name run three times as long. */
static void a_huge_run_queue_is_sampled_and_says_so(void **state)
{
    enum {
        THREADS = 1000,
        LAPS = 100
    };
    struct thread *threads[THREADS];
    size_t count;

    boot(1);
    for (int i = 0; i < THREADS; i++) {
        threads[i] = sleeper(i % 2 ? "long" : "short");
        wake(threads[i], NULL);
    }
    for (int i = 0; i < THREADS * LAPS; i++) {
        run(0, threads[i % THREADS], STATE_WAIT);
        m.ts += i % 2 ? 3000 : 1000;
    }
    finish();
    assert_false(m.worst->estimated);

    const struct delay *const *ranked = delays_ranked(stalls_delays(m.stalls), &count);

    assert_int_equal(count, 4);
    for (size_t i = 0; i < count; i++) {
        i64 truth = m.ts * (i < 2 ? 3 : 1) / 4 * THREADS / 2;

        assert_true(ranked[i]->estimated);
        assert_string_equal(ranked[i]->by->comm, i < 2 ? "long" : "short");
        assert_in_range(ranked[i]->ns, truth * 97 / 100, truth * 103 / 100);
    }
}

static void who_ran_while_a_quota_held_it_is_not_blamed(void **state)
{
    boot(1);

    struct thread *victim = sleeper("victim");
    struct thread *neighbour = sleeper("neighbour");

    runner("sibling", 0);
    wake(victim, NULL);
    m.ts += 10 * MS;
    run(0, neighbour, STATE_THROTTLED);
    m.ts += 80 * MS;
    m.throttled_ns = 80 * MS;
    run(0, victim, STATE_SLEEP);
    finish();
    assert_int_equal(m.worst->state, STATE_THROTTLED);
    assert_int_equal(m.worst->behind_count, 1);
    assert_behind(m.worst, 0, "sibling", 10 * MS);
}

static void no_stall_crosses_a_gap(void **state)
{
    boot(5);

    struct thread *victim = sleeper("victim");
    struct thread *hog = runner("hog", 0);

    wake(victim, NULL);
    m.ts += 2 * MS;
    give((struct event){EVENT_GAP, 0});
    m.ts += SECOND;
    give((struct event){EVENT_LOST, 0, .lost = {"events", 5, SECOND, true}});
    present(victim, STATE_WAIT, 0);
    present(hog, STATE_RUN, 0);
    m.ts += 3 * MS;
    run(0, victim, STATE_SLEEP);
    finish();
    assert_int_equal(m.count, 2);
    assert_true(m.worst[0].cut_start && !m.worst[0].cut_end);
    assert_behind(&m.worst[0], 0, "hog", 3 * MS);
    assert_true(!m.worst[1].cut_start && m.worst[1].cut_end);
    assert_behind(&m.worst[1], 0, "hog", 2 * MS);
}

static void a_stall_survives_the_loss_of_the_switch_that_ended_it(void **state)
{
    boot(1);

    struct thread *victim = sleeper("victim");

    runner("hog", 0);
    wake(victim, NULL);
    m.ts += 35 * MS;
    give((struct event){EVENT_SWITCH, 0, .thread = victim,
                        .sw = {NULL, STATE_SLEEP, .prev_run_ns = 5 * MS}});
    finish();
    assert_int_equal(m.worst->dur_ns, 30 * MS);
    assert_int_equal(m.worst->unknown_ns, 30 * MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_wait_is_shared_among_the_cpus_it_moved_over, power_off),
        cmocka_unit_test_teardown(a_wait_behind_a_storm_outlasts_the_history, power_off),
        cmocka_unit_test_teardown(a_huge_run_queue_is_sampled_and_says_so, power_off),
        cmocka_unit_test_teardown(who_ran_while_a_quota_held_it_is_not_blamed, power_off),
        cmocka_unit_test_teardown(no_stall_crosses_a_gap, power_off),
        cmocka_unit_test_teardown(a_stall_survives_the_loss_of_the_switch_that_ended_it, power_off),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
