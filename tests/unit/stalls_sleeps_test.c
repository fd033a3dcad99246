/* Which sleeps are stalls, and which operations a stall lay in. */
#include "stalls_machine.h"

/* A new thread sleeps on CPU 1 until `waker` wakes it. */
static void sleep_for(i64 ns, struct thread *waker)
{
    struct thread *thread = runner("sleeper", 1);

    run(1, NULL, STATE_SLEEP);
    m.ts += ns;
    wake(thread, waker);
    run(1, thread, STATE_SLEEP);
}

static void sleeps_do_not_crowd_out_waits(void **state)
{
    boot(6);

    struct thread *busy = runner("busy", 2);
    struct thread *pair[] = {sleeper("ping"), runner("pong", 0)};

    for (int i = 0; i < 20; i++) {
        sleep_for(5 * SECOND, NULL);
        sleep_for(SECOND, busy);
    }
    for (int i = 0; i < 20; i++, m.ts += 2 * MS)
        run(0, pair[i % 2], STATE_WAIT);
    finish();
    assert_int_equal(m.count, 6);
    for (size_t i = 0; i < m.count; i++)
        assert_int_equal(m.worst[i].dur_ns, 2 * MS);
}

static void a_sleep_far_from_its_habit_gets_a_place(void **state)
{
    boot(3);

    struct thread *server = runner("server", 2);
    struct thread *client = runner("client", 1);
    struct thread *pair[] = {sleeper("ping"), runner("pong", 0)};

    for (int i = 0; i < 20; i++) {
        run(1, NULL, STATE_SLEEP);
        m.ts += i == 15 ? 300 * MS : 2 * MS;
        wake(client, server);
        run(1, client, STATE_SLEEP);
        run(0, pair[i % 2], i == 14 ? STATE_SLEEP : STATE_WAIT);
    }
    finish();
    assert_int_equal(m.worst[1].state, STATE_WAIT);
    assert_int_equal(m.worst[2].dur_ns, 300 * MS);
    assert_string_equal(m.worst[2].woken_by[0].who.comm, "server");
}

static void a_sleep_on_a_stalled_thread_follows_that_stall(void **state)
{
    boot(2);

    struct thread *client = runner("client", 1);
    struct thread *holder = runner("holder", 0);

    run(1, NULL, STATE_SLEEP);
    run(0, NULL, STATE_BLOCKED);
    m.ts += 20 * MS;
    wake(holder, NULL);
    run(0, holder, STATE_SLEEP);
    m.ts += MS;
    wake(client, holder);
    run(1, client, STATE_SLEEP);
    finish();
    assert_int_equal(m.worst[0].ns[STATE_BLOCKED], 20 * MS);
    assert_int_equal(m.worst[1].ns[STATE_SLEEP], 21 * MS);
    assert_int_equal(m.worst[1].waker_count, 2);
    assert_string_equal(m.worst[1].woken_by[0].who.comm, "holder");
    assert_int_equal(m.worst[1].woken_by[1].context, WAKE_BY_IRQ);
}

static void add_op(enum op_kind kind, const char *name, i64 pid, i64 dur_ns)
{
    struct op op = op_unmeasured(kind);

    op.name = name;
    op.pid = pid;
    op.tid = m.on_cpu[0]->who.tid;
    op.dur_ns = dur_ns;
    give((struct event){EVENT_OP, -1, .op = &op});
}

static void a_pause_that_ends_later_explains_a_sleep(void **state)
{
    boot(1);
    sleep_for(40 * MS, runner("collector", 0));
    m.ts += MS;
    add_op(OP_SAFEPOINT, "a stranger's", 7, 41 * MS);
    add_op(OP_SAFEPOINT, "ours", 100, 31 * MS);
    finish();
    assert_false(m.worst->doubtful);
    assert_int_equal(m.worst->during_count, 1);
    assert_string_equal(m.worst->during[0].name, "ours");
    assert_int_equal(m.worst->during[0].ns, 30 * MS);
}

/* Four safepoints of 10 to 13 ms in one wait, and a fifth that outlasts it. */
static void a_safepoint_stands_for_the_collections_in_it(void **state)
{
    boot(1);

    struct thread *victim = sleeper("victim");

    runner("collector", 0);
    wake(victim, NULL);
    for (int i = 0; i < 4; i++) {
        m.ts += 3 * MS;
        add_op(OP_GC, "young", 100, 2 * MS);
        m.ts += (6 + i) * MS;
        add_op(OP_GC, "full", 100, 5 * MS);
        m.ts += MS;
        add_op(OP_SAFEPOINT, "early", 100, (10 + i) * MS);
    }
    m.ts += 20 * MS;
    run(1, victim, STATE_SLEEP);
    m.ts += MS;
    add_op(OP_GC, "young", 100, 20 * MS);
    add_op(OP_SAFEPOINT, "late", 100, 21 * MS);
    finish();
    assert_int_equal(m.worst->during_count, 4);
    for (int i = 0; i < 4; i++) {
        assert_int_equal(m.worst->during[i].kind, OP_SAFEPOINT);
        assert_string_equal(m.worst->during[i].collection, i ? "full" : "young");
        assert_int_equal(m.worst->during[i].ns, (i ? 14 - i : 20) * MS);
    }
}

static void a_long_operation_reaches_every_stall_in_it(void **state)
{
    boot(100);

    struct thread *pair[] = {sleeper("ping"), runner("pong", 0)};

    for (int i = 0; i < 1000; i++) {
        m.ts += MS + i * 7919 % 1000;
        run(0, pair[i % 2], STATE_WAIT);
    }
    add_op(OP_SPAN, "second half", 100, m.ts / 2);
    finish();
    assert_int_equal(m.count, 100);
    for (size_t i = 0; i < m.count; i++)
        assert_int_equal(m.worst[i].during_count, m.worst[i].ts > m.ts - m.ts / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(sleeps_do_not_crowd_out_waits, power_off),
        cmocka_unit_test_teardown(a_sleep_far_from_its_habit_gets_a_place, power_off),
        cmocka_unit_test_teardown(a_sleep_on_a_stalled_thread_follows_that_stall, power_off),
        cmocka_unit_test_teardown(a_pause_that_ends_later_explains_a_sleep, power_off),
        cmocka_unit_test_teardown(a_safepoint_stands_for_the_collections_in_it, power_off),
        cmocka_unit_test_teardown(a_long_operation_reaches_every_stall_in_it, power_off),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
