/* What the tests of recordings share: a file, and its totals beside the truth. */
#pragma once

#include <unistd.h>

#include "records/report.h"
#include "simulation.h"
#include "store/replay.h"
#include "unit.h"

#define WANT_TIMELINE \
    (WANT_THREADS | WANT_SWITCHES | WANT_WAKES | WANT_NEIGHBOURS | WANT_STACKS | WANT_OPS)

static char folder[] = "/tmp/tidemark-test-XXXXXX";
static char path[64];
static char messages[4096];

static void keep_message(const char *message)
{
    size_t used = strlen(messages);

    snprintf(messages + used, sizeof(messages) - used, "%s\n", message);
}

static int make_folder(void **state)
{
    if (!mkdtemp(folder))
        return -1;
    snprintf(path, sizeof(path), "%s/test.tmk", folder);
    log_redirect(keep_message);
    return 0;
}

static int remove_folder(void **state)
{
    unlink(path);
    return rmdir(folder);
}

/* Checks that a message since the last call had this text. */
INLINE void assert_said(const char *text)
{
    if (!strstr(messages, text))
        fail_msg("'%s' is not in: %s", text, messages);
    messages[0] = '\0';
}

INLINE void record_simulation(struct simulation *simulation)
{
    struct simulated_recorder recorder;

    assert_int_equal(out_open(&recorder.out, path, 0600), 0);
    simulation->take = simulation->take ? simulation->take : record_event;
    simulation->context = &recorder;
    simulate(simulation);
    assert_int_equal(out_close(recorder.out), 0);
}

/* Returns the time of its end. */
INLINE i64 record_plan(struct simulation plan)
{
    record_simulation(&plan);
    simulation_free(&plan);
    messages[0] = '\0';
    return plan.ts;
}

INLINE byte_list load_recording(void)
{
    byte_list bytes = {0};
    FILE *file = fopen(path, "r");

    vec_reserve(&bytes, 4 << 20);
    bytes.count = fread(bytes.items, 1, bytes.capacity, file);
    fclose(file);
    return bytes;
}

INLINE struct source *open_replay(struct source_config *config)
{
    struct source *source = NULL;

    config->recording = config->recording ? config->recording : path;
    if (replay_open(config, &source))
        fail_msg("%s", messages);
    return source;
}

INLINE const struct event *next_event(struct source *source)
{
    const struct event *event;

    assert_int_equal(source->read(source, &event, -1), 1);
    return event;
}

/* The sums over all reports. */
struct sums {
    VEC(struct truth) threads; /* by id */
    i64 idle_ns[SIMULATION_CPUS];
    i64 reports;
    i64 damaged;
    i64 damaged_ns;
    struct run run;
    struct event end;
};

INLINE void add_usage(struct sums *sums, const struct usage *usage)
{
    while (sums->threads.count <= usage->who->id)
        *vec_add(&sums->threads) = (struct truth){0};

    struct truth *sum = &sums->threads.items[usage->who->id];

    for (int state = 0; state < STATE_COUNT; state++) {
        assert_true(usage->totals->ns[state] >= 0);
        sum->ns[state] += usage->totals->ns[state];
    }
    sum->voluntary += usage->totals->voluntary;
    sum->involuntary += usage->totals->involuntary;
    sum->migrations += usage->totals->migrations;
}

INLINE struct sums sum_reports(struct source_config config)
{
    struct sums sums = {0};
    const struct event *event;

    config.want |= WANT_TOTALS | WANT_IDLE;

    struct source *source = open_replay(&config);

    while ((event = next_event(source))->type != EVENT_END) {
        if (event->type == EVENT_LOST && !strcmp(event->lost.what, "damaged")) {
            sums.damaged += max_i64(event->lost.count, 0);
            sums.damaged_ns += event->lost.dur_ns;
        }
        if (event->type != EVENT_REPORT)
            continue;
        sums.reports++;
        for (size_t i = 0; i < event->report->count; i++)
            add_usage(&sums, &event->report->usages[i]);
        for (int cpu = 0; cpu < SIMULATION_CPUS; cpu++)
            sums.idle_ns[cpu] += event->report->idle_ns[cpu];
    }
    sums.run = *source->run;
    sums.end = *event;
    source->close(source);
    return sums;
}

INLINE struct truth sum_of(const struct sums *sums, u64 id)
{
    return id < sums->threads.count ? sums->threads.items[id] : (struct truth){0};
}

INLINE i64 duration_of(struct truth truth)
{
    i64 ns = 0;

    for (int state = 0; state < STATE_COUNT; state++)
        ns += truth.ns[state];
    return ns;
}

INLINE void assert_truth(const struct sums *sums, const struct simulation *simulation)
{
    for (size_t id = 1; id < simulation->truths.count; id++) {
        const struct truth *truth = &simulation->truths.items[id];
        struct truth sum = sum_of(sums, id);

        for (int state = 0; state < STATE_COUNT; state++)
            if (sum.ns[state] != truth->ns[state])
                fail_msg("thread %zu, %s: %lld, not %lld", id, state_name(state), sum.ns[state],
                         truth->ns[state]);
        assert_int_equal(sum.voluntary, truth->voluntary);
        assert_int_equal(sum.involuntary, truth->involuntary);
        assert_int_equal(sum.migrations, truth->migrations);
    }
    for (int cpu = 0; cpu < SIMULATION_CPUS && !simulation->gaps; cpu++)
        assert_int_equal(sums->idle_ns[cpu], simulation->idle_ns[cpu]);
}

INLINE void ignore_event(struct simulation *simulation, const struct event *event)
{
}

/* Compares with the same simulation, run again to learn the truth about a part. */
INLINE void assert_part(const struct sums *sums, struct simulation plan, i64 from_ts, i64 to_ts)
{
    plan.from_ts = from_ts;
    plan.to_ts = to_ts;
    plan.take = ignore_event;
    simulate(&plan);
    assert_truth(sums, &plan);
    simulation_free(&plan);
}
