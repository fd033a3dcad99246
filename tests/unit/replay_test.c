/* Totals, parts and filters, against a simulation that knows the truth. */
#include "recording.h"

#include "store/moment.h"

/* Long enough for several keyframes. */
static const struct simulation usual = {3, 40000, 24, .step_ns = 500 * MICROSECOND};

static void totals_are_exact_however_they_are_divided(void **state)
{
    for (u64 seed = 0; seed < 24; seed++) {
        struct simulation simulation = {seed, 5000, 1 + (int)seed * 3, .step_ns = MILLISECOND};
        struct source_config config = {
            .want = (seed & 1 ? WANT_PER_CPU : 0) | (seed & 2 ? WANT_CGROUPS | WANT_HISTOGRAMS : 0),
            .interval_ns = seed & 4 ? 7 * MILLISECOND : 0,
        };

        /* Steal is known only when a stretch closes, so a gap or a cgroup move cannot show it. */
        simulation.gaps = seed & 8;
        simulation.steal = !simulation.gaps && !(seed & 2);
        record_simulation(&simulation);

        struct sums sums = sum_reports(config);
        i64 length = simulation.ts - SIMULATION_START;

        assert_truth(&sums, &simulation);
        assert_int_equal(sums.reports, seed & 4 ? (length - 1) / config.interval_ns + 1 : 1);
        assert_int_equal(sums.end.end.dur_ns, length);
        vec_free(&sums.threads);
        simulation_free(&simulation);
    }
}

static void any_part_has_the_totals_of_its_time(void **state)
{
    struct simulation dice = {.seed = 1};
    struct simulation plan = usual;
    i64 length = 0;

    for (int round = 0; round < 24; round++) {
        plan.gaps = round >= 12;
        if (round % 12 == 0)
            length = record_plan(plan) - SIMULATION_START;

        i64 from = (i64)draw(&dice, length);
        i64 to = from + (i64)draw(&dice, length - from);
        char *from_text = xasprintf("+%lldns", from);
        char *to_text = xasprintf("%lld", SIMULATION_START + to);
        struct sums sums = sum_reports((struct source_config){
            .from = from_text,
            .to = round % 2 ? to_text : NULL,
            .duration_ns = round % 2 ? 0 : to - from,
            .interval_ns = round % 3 ? 0 : 100 * MILLISECOND,
        });

        assert_int_equal(sums.run.start_ts, SIMULATION_START + from);
        assert_int_equal(sums.end.end.dur_ns, to - from);
        assert_part(&sums, plan, SIMULATION_START + from, SIMULATION_START + to);
        assert_string_equal(messages, "");
        vec_free(&sums.threads);
        free(from_text);
        free(to_text);
    }
}

static void a_keyframe_of_several_chunks_has_every_thread(void **state)
{
    const struct simulation crowd = {5, 400000, 60000, 8, 2 * MICROSECOND, .plain = true};
    i64 end_ts = record_plan(crowd);
    struct sums sums = sum_reports((struct source_config){.from = "-1ms"});

    assert_part(&sums, crowd, end_ts - MILLISECOND, 0);
    vec_free(&sums.threads);
}

static void sample_the_last_thread(struct simulation *simulation, const struct event *event)
{
    const struct frame *frame = pool_frame(&simulation->pool, &(struct frame){"dormant"});
    struct sample sample = {pool_stack(&simulation->pool, &frame, 1, false), STATE_SLEEP, false, 1};

    record_event(simulation, event);
    if (event->type == EVENT_TICK && simulation->tick_ts < SIMULATION_START + 60 * MILLISECOND)
        record_event(simulation,
                     &(struct event){EVENT_STACK, 0, event->ts, threads_at(simulation->threads, 9),
                                     .sample = &sample});
}

static void a_sleeper_keeps_its_stack_in_a_later_part(void **state)
{
    struct source_config config = {.want = WANT_TIMELINE, .from = "-10ms"};
    const struct event *event;

    record_plan((struct simulation){1, 40000, 10, 4, MILLISECOND, .plain = true,
                                    .take = sample_the_last_thread});

    struct source *source = open_replay(&config);

    while ((event = next_event(source))->type != EVENT_STACK)
        continue;
    assert_int_equal(event->ts, source->run->start_ts);
    assert_int_equal(event->thread->who.tid, 110);
    assert_int_equal(event->thread->state, STATE_SLEEP);
    assert_string_equal(event->sample->stack->frames[0]->name, "dormant");
    source->close(source);
}

#define IDS(...)                                               \
    {                                                          \
        (i32[]){__VA_ARGS__}, COUNT_OF(((i32[]){__VA_ARGS__})) \
    }
#define TEXTS(...)                                                   \
    {                                                                \
        (char *[]){__VA_ARGS__}, COUNT_OF(((char *[]){__VA_ARGS__})) \
    }

/* Threads 101 to 112, in processes 101, 105 and 109, each the parent of the next. */
static void filters_choose_as_they_do_live(void **state)
{
    const struct {
        struct selection selection;
        unsigned threads;
    } cases[] = {
        {{.pids = IDS(105)}, 0x0f0},
        {{.pids = IDS(105), .children = true}, 0xff0},
        {{.tids = IDS(102, 112)}, 0x802},
        {{.tids = IDS(101), .comms = TEXTS("worker-1?")}, 0xe01},
        {{.comms = TEXTS("server-109")}, 0xf00},
        {{.uids = IDS(1001)}, 0x555},
        {{.cgroups = TEXTS("/sys/fs/cgroup/service/")}, 0xfff},
        {{.cgroups = TEXTS("/serv")}, 0},
        {{.exclude_pids = IDS(101), .exclude_tids = IDS(112)}, 0x7f0},
        {{.pids = IDS(101), .children = true, .exclude_comms = TEXTS("*-105")}, 0xf0f},
    };
    i64 length = record_plan((struct simulation){1, 2000, 12, 0, MILLISECOND, .plain = true}) -
                 SIMULATION_START;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sums sums = sum_reports((struct source_config){.selection = cases[i].selection});

        for (int id = 1; id <= 12; id++)
            assert_int_equal(duration_of(sum_of(&sums, id)),
                             cases[i].threads >> (id - 1) & 1 ? length : 0);
        vec_free(&sums.threads);
    }
    assert_said("no thread in");
    assert_int_equal(sum_reports((struct source_config){.selection.pids = IDS(9)}).end.end.reason,
                     END_ERROR);
    assert_said("there is no process 9");
    assert_int_equal(sum_reports((struct source_config){.selection.pids = IDS(106)}).end.end.reason,
                     END_ERROR);
    assert_said("106 is a thread of process 105");
}

static void threads_that_enter_and_leave_a_selection_are_counted_once(void **state)
{
    record_plan(usual);

    struct sums in = sum_reports((struct source_config){.selection.comms = TEXTS("renamed")});
    struct sums out = sum_reports((struct source_config){
        .selection.exclude_comms = TEXTS("renamed"), .interval_ns = 10 * MILLISECOND});
    struct sums all = sum_reports((struct source_config){0});
    int shared = 0;

    for (size_t id = 1; id < all.threads.count; id++) {
        for (int i = 0; i < STATE_COUNT; i++)
            assert_int_equal(sum_of(&in, id).ns[i] + sum_of(&out, id).ns[i],
                             sum_of(&all, id).ns[i]);
        shared += duration_of(sum_of(&in, id)) && duration_of(sum_of(&out, id));
    }
    assert_true(shared > 10);
    vec_free(&in.threads);
    vec_free(&out.threads);
    vec_free(&all.threads);
}

static i64 renamed_ts;

static void rename_a_process(struct simulation *simulation, const struct event *event)
{
    record_event(simulation, event);
    if (event->type != EVENT_TICK || event->ts < SIMULATION_START + SECOND / 2 || renamed_ts)
        return;

    struct thread *leader = threads_at(simulation->threads, 4);
    struct identity next = leader->who;

    strcpy(next.comm, "promoted");
    strcpy(next.process, "promoted");
    renamed_ts = event->ts;
    record_event(simulation, &(struct event){EVENT_CHANGE, 0, event->ts, leader, .next = &next});
    leader->who = next;
}

static void the_new_name_of_a_process_selects_all_its_threads(void **state)
{
    i64 end_ts = record_plan(
        (struct simulation){1, 2000, 12, 0, MILLISECOND, .plain = true, .take = rename_a_process});
    struct sums sums = sum_reports((struct source_config){.selection.comms = TEXTS("promoted")});

    for (int id = 1; id <= 12; id++)
        assert_int_equal(duration_of(sum_of(&sums, id)),
                         id > 4 && id <= 8 ? end_ts - renamed_ts : 0);
    vec_free(&sums.threads);
}

static void only_what_is_wanted_comes(void **state)
{
    struct source_config config = {
        .want = WANT_SWITCHES, .selection.uids = IDS(1000), .min_wait_ns = 10 * MILLISECOND};
    const struct event *event;
    int switches = 0;

    record_plan(usual);

    struct source *source = open_replay(&config);

    while ((event = next_event(source))->type != EVENT_END) {
        assert_true(event->type <= EVENT_TICK || event->type == EVENT_SWITCH ||
                    event->type == EVENT_LOST || event->type == EVENT_TRIGGER);
        if (event->type != EVENT_SWITCH)
            continue;
        assert_int_equal(event->sw.next->who.uid, 1000);
        assert_true(event->sw.next_queued_ns >= 10 * MILLISECOND);
        switches++;
    }
    assert_true(switches > 100);
    source->close(source);
}

static void times_are_read_as_typed(void **state)
{
    static const struct {
        const char *text;
        enum clock_name clock;
        i64 ms; /* after the start of a recording of 10 s, with its trigger at 8 s */
    } cases[] = {
        {"2s", .ms = 2000},
        {"2", .ms = 2000},
        {" +1.5 ", .ms = 1500},
        {"250ms", .ms = 250},
        {"0", .ms = 0},
        {"-2s", .ms = 8000},
        {"15m", .ms = 900000},
        {"1003.25", .ms = 3250},
        {"999", .ms = -1000},
        {"1003.25s", .ms = 3250},
        {"1003250000000", .ms = 3250},
        {"1003250000000ns", .ms = 3250},
        {"3000000000ns", .ms = 3000},
        {"1503.25", CLOCK_NAME_BOOTTIME, 3250},
        {"1798891203.25", CLOCK_NAME_REALTIME, 3250},
        {"1798891203250000000", CLOCK_NAME_REALTIME, 3250},
        {"1798891203250", .ms = 3250},
        {"1798891203", .ms = 3000},
        {"-500ms", CLOCK_NAME_RELATIVE, 7500},
        {"1", CLOCK_NAME_RELATIVE, 9000},
        {"-500000000", CLOCK_NAME_RELATIVE, 7500},
        {"13:00:03.25", .ms = 3250},
        {"13:00:03,250", .ms = 3250},
        {"13:01", .ms = 60000},
        {"12:00:03Z", .ms = 3000},
        {"2027-01-02 13:00:03", .ms = 3000},
        {"2027-01-02T12:00:03.25Z", .ms = 3250},
        {"2027-01-02 12:00:03 UTC", .ms = 3000},
        {"2027-01-02T07:00:03.25-05:00", .ms = 3250},
        {"2027-01-02T17:30:03+0530", .ms = 3000},
    };
    static const char *const wrong[] = {"", "soon", "25:00", "12:00 sharp", "2 parsecs", "1e99"};
    struct run run = {.start_ts = SIMULATION_START,
                      .origin_ts = SIMULATION_START + 8 * SECOND,
                      .realtime_offset_ns = SIMULATION_REALTIME_OFFSET,
                      .boottime_offset_ns = 500 * SECOND};
    i64 end_ts = SIMULATION_START + 10 * SECOND;
    struct moment moment;

    setenv("TZ", "CET-1", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        run.clock = cases[i].clock;
        assert_int_equal(moment_parse(&moment, "from", cases[i].text, &run, end_ts), 0);

        i64 ns = moment_ts(&moment, run.realtime_offset_ns, run.boottime_offset_ns) - run.start_ts;

        if (ns != cases[i].ms * MILLISECOND)
            fail_msg("'%s' is at %lld ns", cases[i].text, ns);
    }
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(moment_parse(&moment, "to", wrong[i], &run, end_ts), BAD_USAGE);
    assert_said("--to cannot be 'soon'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_are_exact_however_they_are_divided),
        cmocka_unit_test(any_part_has_the_totals_of_its_time),
        cmocka_unit_test(a_keyframe_of_several_chunks_has_every_thread),
        cmocka_unit_test(a_sleeper_keeps_its_stack_in_a_later_part),
        cmocka_unit_test(filters_choose_as_they_do_live),
        cmocka_unit_test(threads_that_enter_and_leave_a_selection_are_counted_once),
        cmocka_unit_test(the_new_name_of_a_process_selects_all_its_threads),
        cmocka_unit_test(only_what_is_wanted_comes),
        cmocka_unit_test(times_are_read_as_typed),
    };

    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
