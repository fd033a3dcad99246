/* Every event comes back as it went in, and a damaged file gives all that is left of it. */
#include "recording.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include "store/layout.h"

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

static const struct simulation usual = {7, 20000, 40, .step_ns = 500 * MICROSECOND};

static void record_usual(void)
{
    struct simulation simulation = usual;

    simulation.take = note_and_record;
    record_simulation(&simulation);
    simulation_free(&simulation);
    messages[0] = '\0';
}

static byte_list load(void)
{
    byte_list bytes = {0};
    FILE *file = fopen(path, "r");

    vec_reserve(&bytes, 4 << 20);
    bytes.count = fread(bytes.items, 1, bytes.capacity, file);
    fclose(file);
    return bytes;
}

/* Writes the bytes, less those from `from` up to `to`. */
static void save_without(const byte_list *bytes, size_t from, size_t to)
{
    FILE *file = fopen(path, "w");

    fwrite(bytes->items, 1, from, file);
    fwrite(bytes->items + to, 1, bytes->count - to, file);
    fclose(file);
}

/* The header of the chunk that holds a byte, and where that chunk begins. */
static struct chunk_header chunk_at(const byte_list *bytes, size_t offset, size_t *start)
{
    struct chunk_header header;
    u32 version;
    u32 salt;

    assert_true(file_header_read(bytes->items, &version, &salt));
    for (*start = FILE_HEADER_SIZE;; *start += CHUNK_HEADER_SIZE + header.size) {
        assert_true(chunk_header_read(&header, bytes->items + *start, salt));
        if (offset < *start + CHUNK_HEADER_SIZE + header.size)
            return header;
    }
}

static void a_pipe_in_drops_reads_like_a_file(void **state)
{
    int ends[2];
    char name[32];

    record_usual();
    assert_int_equal(pipe(ends), 0);

    byte_list bytes = load();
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

static void a_file_cut_anywhere_gives_its_whole_chunks(void **state)
{
    record_usual();

    byte_list bytes = load();

    for (size_t size = bytes.count / 5; size < bytes.count; size += bytes.count / 17) {
        size_t start;
        struct chunk_header cut = chunk_at(&bytes, size, &start);

        save_without(&bytes, size, bytes.count);

        struct sums sums = sum_reports((struct source_config){0});

        assert_null(strstr(messages, "damaged"));
        assert_said("has no end");
        assert_int_equal(sums.end.ts, cut.first_ts);
        assert_int_equal(sums.end.end.reason, END_OF_INPUT);
        assert_part(&sums, usual, 0, cut.first_ts);
        vec_free(&sums.threads);
    }
    vec_free(&bytes);
}

/* No thread has more time in any state than it truly had, and one that lived on lacks only the gap.
 */
static void assert_only_the_chunk_is_lost(const struct chunk_header *lost)
{
    struct sums sums = sum_reports((struct source_config){0});
    struct simulation truth = usual;
    int survivors = 0;

    assert_said("is damaged: skipping");
    assert_int_equal(sums.damaged, lost->events);
    assert_int_equal(sums.damaged_ns, lost->last_ts - lost->first_ts);
    truth.take = ignore_event;
    simulate(&truth);
    for (size_t id = 1; id < truth.truths.count; id++) {
        struct truth sum = sum_of(&sums, id);
        i64 missing = duration_of(truth.truths.items[id]) - duration_of(sum);

        for (int state = 0; state < STATE_COUNT; state++)
            assert_true(sum.ns[state] <= truth.truths.items[id].ns[state]);
        assert_in_range(missing, 0, sums.damaged_ns);
        survivors += missing == sums.damaged_ns;
    }
    assert_true(survivors > 0);
    simulation_free(&truth);
    vec_free(&sums.threads);
}

static void damage_costs_one_chunk_and_is_counted(void **state)
{
    record_usual();

    byte_list bytes = load();

    for (size_t at = 300; at < bytes.count - 4000; at += bytes.count / 13) {
        size_t start;
        struct chunk_header header = chunk_at(&bytes, at, &start);
        size_t places[] = {at, start, start + 20};

        for (size_t i = 0; i < COUNT_OF(places); i++) {
            bytes.items[places[i]] ^= 0x10;
            save_without(&bytes, 0, 0);
            bytes.items[places[i]] ^= 0x10;
            assert_only_the_chunk_is_lost(&header);
        }
        save_without(&bytes, start + 80, start + 100);
        assert_only_the_chunk_is_lost(&header);
    }
    vec_free(&bytes);
}

/* Large chunks are inflated ahead, on another thread. */
static void damage_to_a_large_chunk_costs_only_that(void **state)
{
    struct simulation simulation = {1, 400000, 40, .step_ns = MICROSECOND, .plain = true};
    size_t start;

    record_simulation(&simulation);
    simulation_free(&simulation);

    byte_list bytes = load();
    struct chunk_header header = chunk_at(&bytes, bytes.count / 2, &start);

    bytes.items[start + CHUNK_HEADER_SIZE + header.size - 1000] ^= 1;
    save_without(&bytes, 0, 0);

    struct sums sums = sum_reports((struct source_config){0});

    assert_said("is damaged: skipping");
    assert_int_equal(sums.damaged, header.events);
    assert_int_equal(duration_of(sum_of(&sums, 1)), sums.end.end.dur_ns - sums.damaged_ns);
    vec_free(&sums.threads);
    vec_free(&bytes);
}

static void assert_refused(const char *text)
{
    struct source_config config = {.recording = path};
    struct source *source;

    assert_int_equal(replay_open(&config, &source), FAILED);
    assert_said(text);
}

static void what_cannot_be_read_is_refused_by_name(void **state)
{
    record_usual();

    byte_list bytes = load();

    save_without(&bytes, 0, bytes.count);
    assert_refused("is empty");
    save_without(&bytes, 40, bytes.count);
    assert_refused("cut short");
    save_without(&bytes, 4, 5);
    assert_refused("as if it were text");
    save_without(&bytes, 0, 100);
    assert_refused("not a tidemark recording");
    bytes.items[FORMAT_MAGIC_SIZE] = 2;
    save_without(&bytes, 0, 0);
    assert_refused("format version 2");
    vec_free(&bytes);
}

static void append_chunk(byte_list *file, u8 kind, u32 events, const byte_list *columns)
{
    struct packer *packer = packer_new(0);
    struct chunk chunk = chunk_pack(
        packer, &(struct chunk_header){kind, .events = events, .last_ts = kind == CHUNK_EVENTS},
        columns);

    put_bytes(file, chunk.bytes, chunk.size);
    packer_free(packer);
}

#define COLUMN(...)                                      \
    {                                                    \
        (u8[]){__VA_ARGS__}, sizeof((u8[]){__VA_ARGS__}) \
    }

/* The bytes are put together by hand, from the specification. */
static void what_a_later_release_adds_is_passed_over(void **state)
{
    const byte_list run[COLUMN_COUNT] = {
        [COLUMN_RECORDS] = COLUMN(12, 2, '9', 2, 'k', 2, 2, 0, 0, 0, 0, 0, 99),
    };
    const byte_list events[COLUMN_COUNT] = {
        [COLUMN_HEADS] = COLUMN(63, 0, 0, 12, 0, 0, 9, 0, 0),
        [COLUMN_TIMES] = COLUMN(0, 1, 0),
        [COLUMN_LOW_BYTES] = COLUMN(1),
        [COLUMN_RECORDS] = COLUMN(2, 7, 7, 5, 3, 'h', 'i', 7, 7, 3, 2, 'x', 10),
    };
    struct source_config config = {.want = WANT_TIMELINE};
    byte_list file = {0};

    vec_reserve(&file, FILE_HEADER_SIZE);
    file_header_write(file.items, 0);
    file.count = FILE_HEADER_SIZE;
    append_chunk(&file, CHUNK_RUN, 0, run);
    append_chunk(&file, 200, 0, events);
    append_chunk(&file, CHUNK_EVENTS, 3, events);
    save_without(&file, 0, 0);

    struct source *source = open_replay(&config);
    const struct event *event;

    assert_int_equal(next_event(source)->type, EVENT_START);
    assert_string_equal(source->run->kernel, "k");
    assert_int_equal((event = next_event(source))->type, EVENT_TRIGGER);
    assert_string_equal(event->text, "hi");
    assert_int_equal(event->ts, 1);
    assert_int_equal((event = next_event(source))->type, EVENT_LOST);
    assert_int_equal(event->lost.count, 5);
    assert_int_equal(next_event(source)->type, EVENT_END);
    source->close(source);
    vec_free(&file);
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
    assert_true(size_with(100000) < 12 * size_with(10000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_event_comes_back),
        cmocka_unit_test(a_pipe_in_drops_reads_like_a_file),
        cmocka_unit_test(a_file_cut_anywhere_gives_its_whole_chunks),
        cmocka_unit_test(damage_costs_one_chunk_and_is_counted),
        cmocka_unit_test(damage_to_a_large_chunk_costs_only_that),
        cmocka_unit_test(what_cannot_be_read_is_refused_by_name),
        cmocka_unit_test(what_a_later_release_adds_is_passed_over),
        cmocka_unit_test(size_grows_with_the_threads_and_no_faster),
    };

    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
