/* The stages that merge logs into a timeline and fill in the workers, over scripted timelines. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include "jvm/gclog/merge.h"
#include "jvm/ops/history.h"
#include "jvm/ops/workers.h"
#include "views/op_summary.h"

#include "unit.h"

#define PID 100
#define US MICROSECOND
#define MS MILLISECOND

static struct {
    struct source source;
    struct run run;
    struct threads *threads;
    VEC(struct event) events;
    size_t next;
} script;

/* The operations that came out. */
static VEC(struct event) results;

static int script_read(struct source *source, const struct event **event, int timeout_ms)
{
    if (script.next)
        threads_apply(script.threads, &script.events.items[script.next - 1]);
    *event = &script.events.items[script.next++];
    return 1;
}

static void free_ops(struct event *events, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (events[i].type == EVENT_OP)
            free((void *)events[i].op);
    }
}

static void script_close(struct source *source)
{
    free_ops(script.events.items, script.events.count);
    vec_free(&script.events);
    threads_free(script.threads);
}

static void add(struct event event)
{
    *vec_add(&script.events) = event;
}

static void script_start(void)
{
    script.threads = threads_new();
    script.run =
        (struct run){.has = WANT_SWITCHES | WANT_OPS, .realtime_offset_ns = 1700000000 * SECOND};
    script.source = (struct source){script_read, NULL, script_close, &script.run, script.threads};
    script.next = 0;
    add((struct event){EVENT_START});
}

static struct thread *add_thread(i32 pid, const char *comm)
{
    i32 tid = 1000 + (i32)script.events.count;
    struct identity who = {.id = tid, .pid = pid, .tid = tid, .selected = true};

    snprintf(who.comm, sizeof(who.comm), "%s", comm);

    struct thread *thread = threads_add(script.threads, &who);

    add((struct event){EVENT_PRESENT, 0, 0, thread, .present = {STATE_SLEEP}});
    return thread;
}

static void add_op(i64 ts, enum op_kind kind, const char *name, i64 dur_ns)
{
    struct op op = op_unmeasured(kind);

    op.name = name;
    op.pid = PID;
    op.dur_ns = dur_ns;
    op.reach_ns = kind == OP_SAFEPOINT ? 10 : UNMEASURED;
    add((struct event){EVENT_OP, -1, ts, .op = op_copy(&op)});
}

static void add_run(struct thread *thread, i64 ts, i64 queued_ns, i64 throttled_ns)
{
    add((struct event){
        EVENT_SWITCH, 0, ts,
        .sw = {thread, .next_queued_ns = queued_ns, .next_throttled_ns = throttled_ns}});
}

static void add_stop(struct thread *thread, i64 ts, i64 run_ns, enum state state)
{
    add((struct event){EVENT_SWITCH, 0, ts, thread, .sw = {NULL, state, .prev_run_ns = run_ns}});
}

static void play(struct source *source, i64 end_ts)
{
    const struct event *event;
    i64 last_ts = 0;

    add((struct event){EVENT_END, -1, end_ts});
    free_ops(results.items, results.count);
    results.count = 0;
    while (source->read(source, &event, -1) > 0 && event->type != EVENT_END) {
        assert_true(event->ts >= last_ts);
        last_ts = event->ts;
        if (event->type == EVENT_OP)
            *vec_add(&results) = (struct event){EVENT_OP, -1, event->ts, .op = op_copy(event->op)};
    }
    source->close(source);
}

static void workers_of_a_pause(void **state)
{
    script_start();

    struct thread *vm = add_thread(PID, "VM Thread");
    struct thread *first = add_thread(PID, "GC Thread#0");
    struct thread *second = add_thread(PID, "GC Thread#1");
    struct thread *others[] = {add_thread(PID, "main"), add_thread(PID, "G1 Conc#0"),
                               add_thread(PID + 1, "GC Thread#0")};

    add_thread(PID, "GC Thread#2");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        add_run(others[i], 5 * MS, 0, 0);
    add_run(vm, 9 * MS, 0, 0);
    add_stop(vm, 11 * MS, 2 * MS, STATE_SLEEP);
    add_run(first, 11 * MS, 0, 0);
    add_stop(first, 18 * MS, 6 * MS, STATE_SLEEP);
    add_run(second, 37 * MS, 26 * MS, 20 * MS);
    add_stop(second, 39 * MS, 2 * MS, STATE_SLEEP);
    add_run(vm, 39 * MS, 0, 0);
    add_op(40 * MS, OP_SAFEPOINT, "Collect", 30 * MS);
    add_op(40 * MS, OP_SAFEPOINT, "From before the start", 50 * MS);
    add((struct event){EVENT_GAP, 0, 41 * MS});
    add((struct event){EVENT_LOST, 0, 42 * MS, .lost = {"events", 1, MS, true}});
    add_op(43 * MS, OP_SAFEPOINT, "Across a gap", 2 * MS);
    play(workers_over(&script.source, false), 50 * MS);

    const struct op *op = results.items[0].op;

    assert_int_equal(op->workers, 2);
    assert_int_equal(op->run_ns, 10 * MS);
    assert_int_equal(op->stolen_ns, MS);
    assert_int_equal(op->wait_ns, 6 * MS);
    assert_int_equal(op->throttled_ns, 20 * MS);
    assert_int_equal(op->imbalance, 333333);
    assert_string_equal(op_verdict(op), "throttled");
    for (size_t i = 1; i < 3; i++) {
        assert_int_equal(results.items[i].op->run_ns, UNMEASURED);
        assert_null(op_verdict(results.items[i].op));
    }
}

static void verdicts(void **state)
{
    static const struct {
        struct op op;
        const char *verdict;
    } cases[] = {
        {{.dur_ns = 100, .run_ns = 190, .wait_ns = 10}, "work"},
        {{.dur_ns = 100, .run_ns = 60, .wait_ns = 140}, "no-cpu"},
        {{.dur_ns = 100, .run_ns = 40, .stolen_ns = 60}, "stolen"},
        {{.dur_ns = 100, .run_ns = 5, .blocked_ns = 90}, "blocked"},
        {{.dur_ns = 100, .reach_ns = 90, .run_ns = 10}, "reach"},
        {{.dur_ns = 100, .run_ns = 10, .wait_ns = 10}, "sleep"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(op_verdict(&cases[i].op), cases[i].verdict);
}

/* The truth is the state of each microsecond. */
static void any_window_of_a_history_is_exact(void **state)
{
    static u8 truth[40000];
    struct history history = {0};
    i64 budget = 512;
    unsigned seed = 1;
    int now = 0;

    history_restart(&history, 0, STATE_SLEEP);
    while (now < (int)sizeof(truth) - 100) {
        const enum state order[] = {history.state, STATE_THROTTLED, STATE_WAIT, STATE_RUN};
        i64 ns[4];

        for (int i = 0; i < 4; i++) {
            int length = rand_r(&seed) % 20;

            memset(truth + now, order[i], length);
            now += length;
            ns[i] = length * US;
        }
        history_add(&history, now * US - ns[3], &(struct growth){0, ns[1] + ns[2], ns[1]},
                    STATE_RUN, &budget);
        history_add(&history, now * US, &(struct growth){ns[3]},
                    rand_r(&seed) % 2 ? STATE_SLEEP : STATE_BLOCKED, &budget);

        int from = (int)max_i64(now - rand_r(&seed) % 3000, 0);
        i64 expected[STATE_COUNT] = {0};
        i64 found[STATE_COUNT] = {0};

        for (int at = from; at < now; at++)
            expected[truth[at]] += US;
        assert_true(history_sum(&history, from * US, now * US, found));
        assert_memory_equal(found, expected, sizeof(found));
    }
    assert_false(history_sum(&history, 0, now * US, (i64[STATE_COUNT]){0}));
    history_free(&history, &budget);
    assert_int_equal(budget, 512);
}

/* `stamps` come before the lines of a cycle: a pause with probes, a phase, and a pause without. */
static void merge_with(const char *const stamps[3], const char *first_name)
{
    char path[] = "/tmp/tidemark-gc-XXXXXX";
    char *paths[] = {path};
    struct log_options options = {{paths, 1}};
    struct log_merge *merge;
    int fd = mkstemp(path);

    dprintf(fd,
            "%s GC(0) Pause Young (Normal) (Timer) 9M->1M(20M) 4.950ms\n"
            "%s Safepoint \"Collect\", Reaching safepoint: 10 ns, Total: 5000123 ns\n"
            "%s GC(1) Concurrent Mark 30.000ms\n"
            "%s GC(1) Pause Remark 2M->2M(20M) 0.020ms\n"
            "%s Safepoint \"Remark\", Reaching safepoint: 10 ns, Total: 50456 ns\n",
            stamps[0], stamps[0], stamps[1], stamps[2], stamps[2]);
    close(fd);
    script_start();
    add_thread(PID, "VM Thread");
    add_op(10600 * US, OP_GC, "Young Generation", 4900 * US);
    add_op(10700 * US, OP_SAFEPOINT, "Collect", 5000123);
    for (i64 ts = 11 * MS; ts <= 60 * MS; ts += 100 * US)
        add((struct event){EVENT_TICK, -1, ts});
    add_op(60900 * US, OP_SAFEPOINT, "Remark", 50456);
    assert_int_equal(log_merge_open(&merge, &options), 0);
    play(log_merge_over(merge, &script.source), 100 * MS);
    unlink(path);

    const struct {
        const char *name;
        i64 ts;
        i64 error_ns;
        i64 context;
    } expected[] = {
        {first_name, 10600 * US, 0, *first_name == 'P' ? 0 : UNMEASURED},
        {"Collect", 10700 * US, 0, 0},
        {"Concurrent Mark", 50500 * US, MS, 1},
        {"Pause Remark", 60900 * US, 0, 1},
        {"Remark", 60900 * US, 0, 1},
    };

    assert_int_equal(results.count, COUNT_OF(expected));
    for (size_t i = 0; i < results.count; i++) {
        const struct event *event = &results.items[i];

        assert_int_equal(event->op->pid, PID);
        assert_true(llabs(event->ts - expected[i].ts) <= expected[i].error_ns);
        assert_string_equal(event->op->name, expected[i].name);
        assert_int_equal(event->op->context, expected[i].context);
    }
}

static void a_log_with_dates_is_merged_once(void **state)
{
    merge_with((const char *[]){"[1700000000010ms]", "[1700000000050ms]", "[1700000000060ms]"},
               "Pause Young (Normal)");
}

/* The file's time is years from the trace's, as if it had been copied. */
static void a_log_with_only_uptime_is_found_by_a_safepoint(void **state)
{
    merge_with((const char *[]){"[7.011s]", "[7.051s]", "[7.061s]"}, "Young Generation");
}

static int compare_i64(const void *a, const void *b)
{
    return (*(const i64 *)a > *(const i64 *)b) - (*(const i64 *)a < *(const i64 *)b);
}

static void percentiles_are_within_their_bound(void **state)
{
    struct op_summary *summary = op_summary_new();
    struct op op = op_unmeasured(OP_SPAN);
    static i64 sorted[10000];
    unsigned seed = 2;
    size_t count;

    for (size_t i = 0; i < COUNT_OF(sorted); i++) {
        op.dur_ns = sorted[i] = rand_r(&seed) >> rand_r(&seed) % 31;
        op_summary_add(summary, &op);
    }
    qsort(sorted, COUNT_OF(sorted), sizeof(*sorted), compare_i64);

    const struct op_total *total = *op_summary_totals(summary, &count);

    for (int permille = 1; permille <= 1000; permille++) {
        i64 truth = sorted[permille * 10 - 1];

        assert_in_range(op_total_quantile(total, permille), truth, truth + truth / 128);
    }
    op_summary_free(summary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_of_a_pause),
        cmocka_unit_test(verdicts),
        cmocka_unit_test(any_window_of_a_history_is_exact),
        cmocka_unit_test(a_log_with_dates_is_merged_once),
        cmocka_unit_test(a_log_with_only_uptime_is_found_by_a_safepoint),
        cmocka_unit_test(percentiles_are_within_their_bound),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
