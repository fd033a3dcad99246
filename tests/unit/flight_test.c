/* The flight recorder, against a simulation that knows the truth. */
#include "recording.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include "store/flight.h"

static struct flight_options flight_options;
static struct flight *flight;
static VEC(i64) stalls;

/* The stalls are found here a second time, from the threads' states. */
static void fly(struct simulation *simulation, const struct event *event)
{
    const struct thread *next = event->type == EVENT_SWITCH ? event->sw.next : NULL;

    if (next && next->state == STATE_WAIT &&
        event->ts - next->since >= flight_options.triggers.items->least_ns)
        *vec_add(&stalls) = event->ts;
    if (event->type == EVENT_START)
        flight = flight_new(&flight_options, &simulation->source);
    else
        flight_add(flight, event);
}

static char *numbered(i64 number)
{
    return xasprintf("%s/test.%lld.tmk", folder, number);
}

/* Returns the number of files written. */
static i64 fly_plan(struct simulation plan, const char *trigger, i64 files)
{
    assert_int_equal(trigger_parse(vec_add(&flight_options.triggers), trigger), 0);
    assert_int_equal(shelf_open(&flight_options.shelf, path, files), 0);
    stalls.count = 0;
    plan.take = fly;
    simulate(&plan);

    i64 written = flight_written(flight);

    flight_free(flight);
    shelf_free(flight_options.shelf);
    vec_free(&flight_options.triggers);
    simulation_free(&plan);
    return written;
}

static void the_flight_recorder_writes_the_time_around_each_trigger(void **state)
{
    const struct simulation plan = {2, 100000, 24, 0, MILLISECOND, .plain = true};

    flight_options = (struct flight_options){SECOND, 300 * MILLISECOND, 1 << 30};

    i64 files = fly_plan(plan, " Wait > 90 ms", 5);
    i64 covered_ts = 0;
    i64 number = 0;

    assert_true(files > 5);
    vec_for_each (stall, &stalls) {
        if (*stall <= covered_ts)
            continue;
        covered_ts = *stall + 300 * MILLISECOND;

        char *name = numbered(++number);

        assert_int_equal(access(name, F_OK), number > files - 5 ? 0 : -1);
        if (number > files - 5) {
            struct sums sums = sum_reports((struct source_config){.recording = name});

            assert_int_equal(sums.run.origin_ts, *stall);
            assert_part(&sums, plan, *stall - SECOND, covered_ts);
            vec_free(&sums.threads);
        }
        unlink(name);
        free(name);
    }
    assert_int_equal(number, files);
}

static void assert_within_memory(struct simulation plan, const char *trigger, i64 after_ns,
                                 i64 memory)
{
    struct stat status;

    flight_options = (struct flight_options){3600 * SECOND, after_ns, memory};

    char *name = numbered(fly_plan(plan, trigger, 1));

    assert_said("raise --max-memory");

    struct sums sums = sum_reports((struct source_config){.recording = name});

    assert_int_equal(stat(name, &status), 0);
    assert_in_range(status.st_size, memory / 2, memory + 1000);
    assert_in_range(sums.run.origin_ts, sums.run.start_ts, sums.end.ts);
    assert_part(&sums, plan, sums.run.start_ts, sums.end.ts);
    vec_free(&sums.threads);
    unlink(name);
    free(name);
}

static void the_flight_recorder_keeps_within_its_memory(void **state)
{
    const struct simulation few = {2, 100000, 24, 0, MILLISECOND, .plain = true};
    /* Keyframes of so many threads are further apart than the memory holds, unless asked for. */
    const struct simulation many = {2, 300000, 5000, 24, MILLISECOND, .plain = true};

    assert_within_memory(few, "wait>90ms", 0, 100000);
    assert_within_memory(few, "wait>90ms", 3600 * SECOND, 100000);
    assert_within_memory(many, "wait>90ms", 0, 400000);
}

static bool fill_shelf(int files)
{
    struct shelf *shelf;
    struct out *out;

    if (shelf_open(&shelf, path, files))
        return false;
    while (files && !shelf_begin(shelf, &out)) {
        out_char(out, 'x');
        files -= shelf_finish(shelf, out) != NULL;
    }
    shelf_free(shelf);
    return !files;
}

static void two_recorders_with_one_name_replace_no_file(void **state)
{
    const int files = 1000;
    pid_t child = fork();
    bool filled = fill_shelf(files);
    int status;

    if (!child)
        _exit(!filled);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(filled && !status);
    for (int number = 1; number <= 2 * files; number++) {
        char *name = numbered(number);

        assert_int_equal(unlink(name), 0);
        free(name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_flight_recorder_writes_the_time_around_each_trigger),
        cmocka_unit_test(the_flight_recorder_keeps_within_its_memory),
        cmocka_unit_test(two_recorders_with_one_name_replace_no_file),
    };

    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
