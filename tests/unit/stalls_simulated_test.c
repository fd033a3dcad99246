/* The stall finder against a plain count over simulated timelines. */
#include "simulation.h"
#include "views/delays.h"
#include "views/stalls.h"

#include <stdint.h>

#include "unit.h"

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
        cmocka_unit_test(simulated_machines_add_up),
    };

    (void)record_event;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
