/* The stall finder, on scripted timelines and against a plain count over simulated ones. */
#include "simulation.h"
#include "views/delays.h"
#include "views/stalls.h"

#include <stdint.h>

#include "unit.h"

#define MS MILLISECOND
#define CPUS 3

/* A machine that a test moves by hand. */
static struct {
    struct run run;
    struct threads *threads;
    struct stalls *stalls;
    struct thread *on_cpu[CPUS];
    u64 ids;
    u64 allowed;
    i64 throttled_ns; /* for the next thread that gets a CPU */
    i64 ts;
    const struct stall *worst;
    size_t count;
} m;

static void give(struct event event)
{
    event.ts = m.ts;
    stalls_add(m.stalls, &event);
    threads_apply(m.threads, &event);
}

static int power_off(void **state)
{
    stalls_free(m.stalls);
    threads_free(m.threads);
    memset(&m, 0, sizeof(m));
    return 0;
}

static void boot(size_t limit)
{
    m.run = (struct run){.cpus = CPUS, .cpu_limit = CPUS, .has = STALLS_WANTS};
    m.threads = threads_new();
    m.stalls = stalls_new(&m.run, m.threads, limit, false);
    m.allowed = 1;
    give((struct event){EVENT_START, -1});
}

static void present(struct thread *thread, enum state state, int cpu)
{
    give((struct event){EVENT_PRESENT, cpu, .thread = thread, .present = {state}});
}

static struct thread *sleeper(const char *name)
{
    struct identity who = {++m.ids, 100, 100 + (i32)m.ids, 1, .selected = true};
    struct thread *thread;

    snprintf(who.comm, sizeof(who.comm), "%s", name);
    thread = threads_add(m.threads, &who);
    present(thread, STATE_SLEEP, 0);
    return thread;
}

/* `next` takes the CPU, and whoever had it goes into `state`. */
static void run(int cpu, struct thread *next, enum state state)
{
    struct switch_event sw = {next, state, .next_allowed = m.allowed};

    if (next && (next->state == STATE_WAIT || next->state == STATE_THROTTLED)) {
        sw.next_queued_ns = m.ts - next->since;
        sw.next_throttled_ns = m.throttled_ns;
    }
    give((struct event){EVENT_SWITCH, cpu, .thread = m.on_cpu[cpu], .sw = sw});
    m.on_cpu[cpu] = next;
    m.throttled_ns = 0;
}

static void wake(struct thread *thread, struct thread *waker)
{
    give((struct event){EVENT_WAKE, 0, .thread = thread,
                        .wake = {waker, waker ? WAKE_BY_THREAD : WAKE_BY_IRQ}});
}

static struct thread *runner(const char *name, int cpu)
{
    struct thread *thread = sleeper(name);

    run(cpu, thread, STATE_SLEEP);
    return thread;
}

static void finish(void)
{
    give((struct event){EVENT_END, -1});
    m.worst = stalls_worst(m.stalls, &m.count);
}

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

static void add_pause(const char *name, i64 pid, i64 dur_ns)
{
    struct op op = op_unmeasured(OP_SAFEPOINT);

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
    add_pause("a stranger's", 7, 41 * MS);
    add_pause("ours", 100, 31 * MS);
    finish();
    assert_false(m.worst->doubtful);
    assert_int_equal(m.worst->during_count, 1);
    assert_string_equal(m.worst->during[0].name, "ours");
    assert_int_equal(m.worst->during[0].ns, 30 * MS);
}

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

/* What a simulation really did: by index, who ran on each thread's CPU while it waited. */
enum {
    POPULATION = 12,
    LIMIT = 200
};

struct tally {
    struct stalls *stalls;
    i64 ts;
    struct thread *on_cpu[SIMULATION_CPUS];
    i64 behind_ns[POPULATION][POPULATION];
    i64 throttled_ns;
    VEC(struct event) gaps;
};

static void count_plainly(struct simulation *simulation, const struct event *event)
{
    struct tally *tally = simulation->context;

    if (event->type == EVENT_START)
        tally->stalls = stalls_new(&simulation->run, simulation->threads, LIMIT, false);
    stalls_add(tally->stalls, event);
    if (event->type == EVENT_LOST && event->lost.closes_gap)
        *vec_add(&tally->gaps) = *event;
    for (u32 i = 0; simulation->plain && i < threads_limit(simulation->threads); i++) {
        const struct thread *thread = threads_at(simulation->threads, i);

        if (thread->state == STATE_THROTTLED)
            tally->throttled_ns += event->ts - tally->ts;
        if (thread->state == STATE_WAIT && tally->on_cpu[thread->cpu])
            tally->behind_ns[i][tally->on_cpu[thread->cpu]->index] += event->ts - tally->ts;
    }
    if (event->type == EVENT_SWITCH)
        tally->on_cpu[event->cpu] = event->sw.next;
    tally->ts = event->ts;
}

static void assert_sound(const struct stall *stall, const struct tally *tally)
{
    i64 wait_ns = stall->others_ns + stall->waking_ns + stall->unknown_ns;
    i64 dur_ns = 0;

    for (u32 i = 0; i < stall->behind_count; i++) {
        assert_true(stall->behind[i].ns > 0 && stall->behind[i].who.tid != stall->who.tid);
        assert_true(!i || stall->behind[i].ns <= stall->behind[i - 1].ns);
        wait_ns += stall->behind[i].ns;
    }
    for (int i = 0; i < STATE_COUNT; i++) {
        assert_true(stall->ns[i] >= 0);
        dur_ns += stall->ns[i];
    }
    assert_int_equal(dur_ns, stall->dur_ns);
    assert_int_equal(wait_ns, stall->ns[STATE_WAIT]);
    assert_true(stall->unknown_ns >= 0 && stall->idle_ns <= wait_ns);
    vec_for_each (gap, &tally->gaps)
        assert_true(stall->ts <= gap->ts - gap->lost.dur_ns || stall->ts - dur_ns >= gap->ts);
}

static void assert_ranking_exact(struct tally *tally, const struct threads *threads)
{
    size_t count;
    const struct delay *const *ranked = delays_ranked(stalls_delays(tally->stalls), &count);
    struct delays *names = stalls_delays(tally->stalls);

    for (size_t i = 0; i < count; i++) {
        i64 ns = 0;

        if (ranked[i]->by->number == PARTY_QUOTA) {
            tally->throttled_ns -= ranked[i]->ns;
            continue;
        }
        for (u32 whom = 0; whom < POPULATION; whom++) {
            for (u32 by = 0; by < POPULATION; by++) {
                if (delays_join(names, &threads_at(threads, whom)->who) ==
                        ranked[i]->whom->number &&
                    delays_join(names, &threads_at(threads, by)->who) == ranked[i]->by->number)
                    ns += tally->behind_ns[whom][by];
            }
        }
        assert_int_equal(ranked[i]->ns, ns);
    }
    assert_true(count > POPULATION);
    assert_int_equal(tally->throttled_ns, 0);
}

static void simulated_machines_add_up(void **state)
{
    for (u64 seed = 1; seed <= 20; seed++) {
        struct tally tally = {0};
        struct simulation simulation = {seed,
                                        60000,
                                        POPULATION,
                                        .step_ns = 200 * MICROSECOND,
                                        .plain = seed % 2,
                                        .gaps = seed % 4 == 0,
                                        .take = count_plainly,
                                        .context = &tally};
        size_t count;

        simulate(&simulation);

        const struct stall *worst = stalls_worst(tally.stalls, &count);

        assert_int_equal(count, LIMIT);
        for (size_t i = 0; i < count; i++)
            assert_sound(&worst[i], &tally);
        if (simulation.plain)
            assert_ranking_exact(&tally, simulation.threads);
        stalls_free(tally.stalls);
        vec_free(&tally.gaps);
        simulation_free(&simulation);
    }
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
        cmocka_unit_test_teardown(sleeps_do_not_crowd_out_waits, power_off),
        cmocka_unit_test_teardown(a_sleep_far_from_its_habit_gets_a_place, power_off),
        cmocka_unit_test_teardown(a_sleep_on_a_stalled_thread_follows_that_stall, power_off),
        cmocka_unit_test_teardown(a_pause_that_ends_later_explains_a_sleep, power_off),
        cmocka_unit_test(names_past_the_limit_are_summed_and_not_dropped),
        cmocka_unit_test(simulated_machines_add_up),
    };

    (void)record_event;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
