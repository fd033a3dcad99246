/* Every event comes back as it went in. */
#include "recording.h"

#include <sys/stat.h>
#include <sys/wait.h>

typedef VEC(u64) hash_list;

static hash_list written;

static void describe_identity(FILE *text, const struct identity *who)
{
    fprintf(text, "[%llu %d %d %d %u %s %s %s %d]", who->id, who->pid, who->tid, who->ppid,
            who->uid, who->comm, who->process, who->cgroup ? who->cgroup : "(none)", who->selected);
}

static void describe_thread(FILE *text, const struct thread *thread)
{
    if (!thread)
        return;
    describe_identity(text, &thread->who);
    if (thread->state != STATE_UNKNOWN)
        fprintf(text, "%d %d %lld;", thread->state, thread->cpu, thread->since);
}

static void describe_sample(FILE *text, const struct sample *sample)
{
    fprintf(text, "%d %d %lld %u", sample->state, sample->waker, sample->weight,
            sample->stack->cut);
    fputs(sample->event ? sample->event : "-", text);
    for (u32 i = 0; i < sample->stack->depth; i++) {
        const struct frame *frame = sample->stack->frames[i];

        fprintf(text, " %s %s %s %d %d %d", frame->name, frame->module ? frame->module : "-",
                frame->file ? frame->file : "-", frame->line, frame->kind, frame->java);
    }
}

static void describe_op(FILE *text, const struct op *op)
{
    fprintf(text, "%d %d %s %s %s", op->kind, op->concurrent, op->name, op->cause ? op->cause : "-",
            op->reason ? op->reason : "-");
    fwrite(&op->pid, sizeof(*op) - offsetof(struct op, pid), 1, text);
}

static void describe_details(FILE *text, const struct run *run, const struct event *event)
{
    const struct switch_event *sw = &event->sw;
    const struct growth *growth = &event->present.growth;

    switch (event->type) {
    case EVENT_START:
        fprintf(text, "%s %d %d %lld", run->kernel, run->cpus, run->cpu_limit, run->origin_ts);
        break;
    case EVENT_TICK:
        fprintf(text, "%lld %lld", run->realtime_offset_ns, run->boottime_offset_ns);
        break;
    case EVENT_PRESENT:
        fprintf(text, "%d %lld %lld %lld", event->present.state, growth->run_ns, growth->queued_ns,
                growth->throttled_ns);
        break;
    case EVENT_FORK:
        describe_thread(text, event->parent);
        break;
    case EVENT_EXEC:
    case EVENT_CHANGE:
        describe_identity(text, event->next);
        break;
    case EVENT_SWITCH:
        describe_thread(text, sw->next);
        fprintf(text, "%d %d %lld %lld %lld %llu", sw->prev_state, sw->voluntary, sw->prev_run_ns,
                sw->next_queued_ns, sw->next_throttled_ns, sw->next_allowed);
        break;
    case EVENT_WAKE:
        describe_thread(text, event->wake.waker);
        fprintf(text, "%d", event->wake.context);
        break;
    case EVENT_MIGRATE:
        fprintf(text, "%d %d", event->migrate.from, event->migrate.to);
        break;
    case EVENT_LOST:
        fprintf(text, "%s %lld %lld %d", event->lost.what, event->lost.count, event->lost.dur_ns,
                event->lost.closes_gap);
        break;
    case EVENT_STACK:
        describe_sample(text, event->sample);
        break;
    case EVENT_OP:
        describe_op(text, event->op);
        break;
    case EVENT_TRIGGER:
        fputs(event->text, text);
        break;
    default:
        break;
    }
}

/* Of all that a view can see of an event and its threads. */
static u64 hash_event(const struct run *run, const struct event *event)
{
    static char buffer[2048];
    static FILE *text;

    text = text ? text : fmemopen(buffer, sizeof(buffer), "w");
    rewind(text);
    fprintf(text, "%d %d %lld ", event->type, event->cpu, event->ts);
    describe_thread(text, event->thread);
    describe_details(text, run, event);
    fflush(text);
    return hash_bytes(buffer, ftell(text));
}

static void note_event(struct simulation *simulation, const struct event *event)
{
    if (event->type == EVENT_START)
        written.count = 0;
    *vec_add(&written) = hash_event(&simulation->run, event);
}

static void note_and_record(struct simulation *simulation, const struct event *event)
{
    note_event(simulation, event);
    record_event(simulation, event);
}

/* Returns the types of event that it met, a bit for each. */
static unsigned assert_replay_is_as_written(const char *recording)
{
    struct source_config config = {.want = WANT_TIMELINE, .recording = recording};
    struct source *source = open_replay(&config);
    unsigned types = 0;

    for (size_t i = 0; i < written.count; i++) {
        const struct event *event = next_event(source);

        if (hash_event(source->run, event) != written.items[i])
            fail_msg("event %zu, of type %d at %lld, differs", i, event->type, event->ts);
        types |= 1U << event->type;
    }
    source->close(source);
    return types;
}

static void every_event_comes_back(void **state)
{
    static const i64 steps_ns[] = {2, 3000, MILLISECOND, 3 * SECOND};
    unsigned types = 0;

    for (u64 seed = 0; seed < 16; seed++) {
        struct simulation simulation = {seed,
                                        seed ? 4000 : 80000,
                                        1 + (int)(seed * seed),
                                        .step_ns = steps_ns[seed % 4],
                                        .gaps = true,
                                        .steal = true,
                                        .take = note_and_record};

        record_simulation(&simulation);
        types |= assert_replay_is_as_written(path);
        simulation_free(&simulation);
    }
    assert_int_equal(types, ((2U << EVENT_TRIGGER) - 1) & ~(1U << EVENT_REPORT));
}

static void a_pipe_in_drops_reads_like_a_file(void **state)
{
    int ends[2];
    char name[32];

    record_plan((struct simulation){7, 20000, 40, 0, 500 * MICROSECOND, .take = note_and_record});
    assert_int_equal(pipe(ends), 0);

    byte_list bytes = load_recording();
    pid_t child = fork();

    if (!child) {
        for (size_t at = 0, size = 1; at < bytes.count; at += size, size = size % 97 + 1)
            if (write(ends[1], bytes.items + at, min_i64(size, bytes.count - at)) < 0)
                break;
        _exit(0);
    }
    close(ends[1]);
    snprintf(name, sizeof(name), "/dev/fd/%d", ends[0]);
    assert_replay_is_as_written(name);
    close(ends[0]);
    waitpid(child, NULL, 0);
    vec_free(&bytes);
}

static size_t most_stacks;

/* Adds samples that are all different, the first for a thread that never runs, and releases each as
 * `record` does. */
static void sample_without_repeats(struct simulation *simulation, const struct event *event)
{
    static u32 serial;
    const struct frame *frames[6];

    note_and_record(simulation, event);
    if (event->type != EVENT_SWITCH || !event->thread)
        return;
    for (u32 i = 0, digits = serial++; i < COUNT_OF(frames); i++, digits /= 10)
        frames[i] = pool_frame(&simulation->pool, &(struct frame){"f", .line = (i32)(digits % 10)});

    struct sample sample = {pool_stack(&simulation->pool, frames, COUNT_OF(frames), false),
                            STATE_SLEEP, false, 1};
    struct event taken = {EVENT_STACK, event->cpu, event->ts, .sample = &sample};

    if (serial == 1)
        taken.thread = threads_at(simulation->threads, simulation->active);
    note_and_record(simulation, &taken);
    stack_release(sample.stack);
    most_stacks = max_i64(most_stacks, simulation->pool.stacks.count);
}

static void a_written_stack_is_freed_unless_a_thread_sleeps_at_it(void **state)
{
    record_plan((struct simulation){1, 200000, 40, 39, MILLISECOND, .plain = true,
                                    .take = sample_without_repeats});
    assert_replay_is_as_written(path);
    assert_in_range(most_stacks, 1, 10000);

    struct source_config config = {.want = WANT_TIMELINE, .from = "-10ms"};
    struct source *source = open_replay(&config);
    const struct event *event;

    while ((event = next_event(source))->type != EVENT_STACK)
        continue;
    assert_int_equal(event->thread->who.id, 40);
    for (u32 i = 0; i < 6; i++)
        assert_int_equal(event->sample->stack->frames[i]->line, 0);
    source->close(source);
}

static off_t size_with(int population)
{
    struct simulation simulation = {1, 2 * population, population, .step_ns = MILLISECOND,
                                    .plain = true};
    struct stat status;

    record_simulation(&simulation);

    struct sums sums = sum_reports((struct source_config){0});

    assert_truth(&sums, &simulation);
    vec_free(&sums.threads);
    simulation_free(&simulation);
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
}

static void size_grows_with_the_threads_and_no_faster(void **state)
{
    /* Only the larger is long enough for keyframes, which add at most half. */
    assert_in_range(size_with(100000), 1, 15 * size_with(10000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_event_comes_back),
        cmocka_unit_test(a_pipe_in_drops_reads_like_a_file),
        cmocka_unit_test(a_written_stack_is_freed_unless_a_thread_sleeps_at_it),
        cmocka_unit_test(size_grows_with_the_threads_and_no_faster),
    };

    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
