/* A profile's time against that of a simulated machine, and how it is placed on stacks. */
#include "recording.h"
#include "views/profiler.h"
#include "views/thread_profile.h"

struct profiling {
    struct profile profile;
    struct profiler *profiler;
    i64 samples;
    i64 weight;
};

static void profile_event(struct simulation *simulation, const struct event *event)
{
    struct profiling *profiling = simulation->context;

    if (event->type == EVENT_STACK && event->sample->state == STATE_RUN && !event->sample->waker) {
        profiling->samples++;
        profiling->weight += event->sample->weight;
    }
    profiler_add(profiling->profiler, &simulation->source, event);
}

static void assert_totals(const struct profile *profile, const struct simulation *simulation)
{
    i64(*ns)[STATE_COUNT] = xcalloc(simulation->truths.count, sizeof(*ns));

    vec_for_each (entry, &profile->entries) {
        assert_true(entry->weight >= 0);
        ns[entry->thread->tid - 100][entry->state] += entry->weight;
    }
    for (size_t id = 1; id < simulation->truths.count; id++)
        for (int state = 0; state < STATE_COUNT; state++) {
            bool shown = profile->mode == PROFILE_WALL || state >= STATE_WAIT;
            i64 truth = shown ? simulation->truths.items[id].ns[state] : 0;

            if (ns[id][state] != truth)
                fail_msg("thread %zu, %s: %lld, not %lld", id, state_name(state), ns[id][state],
                         truth);
        }
    free(ns);
}

static void each_thread_has_its_true_time_in_each_state(void **state)
{
    for (u64 seed = 0; seed < 90; seed++) {
        struct profiling profiling = {.profile = {.mode = seed % 3, .frames = seed % 4}};
        struct simulation simulation = {.seed = seed,
                                        .steps = 4000,
                                        .population = 9,
                                        .step_ns = seed % 5 ? 40 * MICROSECOND : MILLISECOND,
                                        .gaps = seed % 2,
                                        .steal = !(seed % 2),
                                        .take = profile_event,
                                        .context = &profiling};

        profiling.profiler = profiler_new(&profiling.profile);
        simulate(&simulation);
        if (profiling.profile.mode == PROFILE_CPU) {
            assert_int_equal(profile_sum(&profiling.profile).samples, profiling.samples);
            assert_int_equal(profile_sum(&profiling.profile).weight, profiling.weight);
        } else {
            assert_totals(&profiling.profile, &simulation);
        }
        profiler_free(profiling.profiler);
        profile_free(&profiling.profile);
        simulation_free(&simulation);
    }
}

static const struct stack stack_a, stack_b;

static void sleep_in(struct thread_profile *thread, i64 ns, const struct stack *stack, i64 weight)
{
    thread_profile_stayed(thread, (i64[STATE_COUNT]){[STATE_SLEEP] = ns}, stack, weight);
}

static void assert_placed(struct thread_profile *thread, i64 on_a, i64 on_b, i64 stackless)
{
    struct profile profile = {.mode = PROFILE_WALL};
    i64 ns[3] = {0};

    thread_profile_finish(thread, &profile);
    vec_for_each (entry, &profile.entries)
        ns[entry->stack == &stack_a ? 0 : entry->stack ? 1 : 2] += entry->weight;
    assert_int_equal(ns[0], on_a);
    assert_int_equal(ns[1], on_b);
    assert_int_equal(ns[2], stackless);
    profile_free(&profile);
}

static void short_stretches_go_to_the_samples_that_stand_for_them(void **state)
{
    struct thread_profile thread = {0};

    sleep_in(&thread, 1000, &stack_a, 4);
    sleep_in(&thread, 2000, &stack_b, 2);
    sleep_in(&thread, SECOND, &stack_b, 1);
    for (int i = 0; i < 3; i++)
        sleep_in(&thread, 1000, NULL, 0);
    sleep_in(&thread, 2000, NULL, 0);
    assert_placed(&thread, 4000, SECOND + 4000, 0);
}

static void a_long_stretch_neither_gets_nor_lends_a_stack(void **state)
{
    struct thread_profile thread = {0};

    sleep_in(&thread, 1000, &stack_a, 4);
    sleep_in(&thread, LONG_STRETCH_NS, NULL, 0);
    assert_placed(&thread, 1000, 0, LONG_STRETCH_NS);

    sleep_in(&thread, SECOND, &stack_a, 1);
    sleep_in(&thread, 1000, NULL, 0);
    assert_placed(&thread, SECOND, 0, 1000);
}

static void run_time_is_shared_without_rounding_or_overflow(void **state)
{
    const i64 year = SECOND * 86400 * 365;
    struct thread_profile thread = {0};

    thread_profile_sample(&thread, &stack_a, year);
    thread_profile_sample(&thread, &stack_b, 2 * year);
    thread_profile_ran(&thread, (i64[STATE_COUNT]){3 * year + 1, 7});
    assert_placed(&thread, year, 2 * year + 1, 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_has_its_true_time_in_each_state),
        cmocka_unit_test(short_stretches_go_to_the_samples_that_stand_for_them),
        cmocka_unit_test(a_long_stretch_neither_gets_nor_lends_a_stack),
        cmocka_unit_test(run_time_is_shared_without_rounding_or_overflow),
    };

    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
