/* A damaged file gives all that is left of it, and a made-up one is refused. */
#include "recording.h"

#include "store/layout.h"

static const struct simulation usual = {7, 20000, 40, .step_ns = 500 * MICROSECOND};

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

static void a_file_cut_anywhere_gives_its_whole_chunks(void **state)
{
    record_plan(usual);

    byte_list bytes = load_recording();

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

/*
 * No thread has more time in any state than it truly had, and one that lived on lacks only the gap.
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
    record_plan(usual);

    byte_list bytes = load_recording();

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

    byte_list bytes = load_recording();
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
    record_plan(usual);

    byte_list bytes = load_recording();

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
static byte_list begin_file(void)
{
    const byte_list run[COLUMN_COUNT] = {
        [COLUMN_RECORDS] = COLUMN(12, 2, '9', 2, 'k', 2, 2, 0, 0, 0, 0, 0, 99),
    };
    byte_list file = {0};

    vec_reserve(&file, FILE_HEADER_SIZE);
    file_header_write(file.items, 0);
    file.count = FILE_HEADER_SIZE;
    append_chunk(&file, CHUNK_RUN, 0, run);
    return file;
}

static void what_a_later_release_adds_is_passed_over(void **state)
{
    const byte_list events[COLUMN_COUNT] = {
        [COLUMN_HEADS] = COLUMN(63, 0, 0, 12, 0, 0, 9, 0, 0),
        [COLUMN_TIMES] = COLUMN(0, 1, 0),
        [COLUMN_LOW_BYTES] = COLUMN(1),
        [COLUMN_RECORDS] = COLUMN(2, 7, 7, 5, 3, 'h', 'i', 7, 7, 3, 2, 'x', 10),
    };
    struct source_config config = {.want = WANT_TIMELINE};
    byte_list file = begin_file();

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

static void add_gaps(struct simulation *simulation, const struct event *event)
{
    if (event->type == EVENT_END) {
        for (int i = 0; i < 100000; i++) {
            record_event(simulation, &(struct event){EVENT_GAP, 0, event->ts});
            record_event(simulation,
                         &(struct event){EVENT_LOST, 0, event->ts, .lost = {"events", 1, 0, true}});
        }
    }
    record_event(simulation, event);
}

static void add_renames(struct simulation *simulation, const struct event *event)
{
    struct thread *leader = event->type == EVENT_END ? threads_at(simulation->threads, 0) : NULL;

    for (int i = 0; leader && i < 100000; i++) {
        struct identity next = leader->who;

        next.process[0] = i % 2 ? 's' : 'x';
        record_event(simulation,
                     &(struct event){EVENT_CHANGE, 0, event->ts, leader, .next = &next});
        leader->who = next;
    }
    record_event(simulation, event);
}

static void a_pass_over_all_threads_for_each_event_is_refused(void **state)
{
    struct simulation plan = {1, 100, 5000, 0, MILLISECOND, .plain = true};
    struct source_config config = {.selection.comms = {(char *[]){"x*"}, 1}};

    for (int round = 0; round < 2; round++) {
        plan.take = round ? add_renames : add_gaps;
        record_plan(plan);

        struct sums sums = sum_reports(config);

        assert_said("not a true recording");
        assert_int_equal(sums.end.end.reason, END_ERROR);
        vec_free(&sums.threads);
    }
}

/* The second entry would point to a thread that the first one's exit has freed. */
static void a_thread_that_is_twice_in_a_table_is_damage(void **state)
{
    const byte_list events[COLUMN_COUNT] = {
        [COLUMN_HEADS] = COLUMN(4, 0, 1, 1, 7, 0, 2, 7, 0, 3),
        [COLUMN_TIMES] = COLUMN(0, 0, 0),
        [COLUMN_RECORDS] = COLUMN(0, 0, 0),
        [COLUMN_THREADS] = COLUMN(1, 2, 1, 2),
    };
    byte_list file = begin_file();

    append_chunk(&file, CHUNK_EVENTS, 3, events);
    save_without(&file, 0, 0);

    struct source_config config = {.want = WANT_TIMELINE};
    struct source *source = open_replay(&config);

    for (const struct event *event; (event = next_event(source))->type != EVENT_END;)
        assert_int_not_equal(event->type, EVENT_EXIT);
    assert_said("is damaged: skipping");
    source->close(source);
    vec_free(&file);
}

/* Whether a reader takes a chunk with these columns, which it frees. */
static bool is_taken(byte_list columns[COLUMN_COUNT], u32 events)
{
    struct source_config config = {.want = WANT_TIMELINE};
    byte_list file = begin_file();
    const struct event *event;

    append_chunk(&file, CHUNK_EVENTS, events, columns);
    save_without(&file, 0, 0);
    messages[0] = '\0';

    struct source *source = open_replay(&config);

    while ((event = next_event(source))->type != EVENT_END)
        continue;

    bool taken = event->end.reason != END_ERROR && !strstr(messages, "is damaged");

    source->close(source);
    columns_free(columns);
    vec_free(&file);
    return taken;
}

static void put_repeated(byte_list *column, u8 byte, size_t count)
{
    vec_reserve(column, column->count + count);
    memset(column->items + column->count, byte, count);
    column->count += count;
}

/* The figures are those of the specification. */
static void each_limit_is_reached_and_not_passed(void **state)
{
    byte_list columns[COLUMN_COUNT] = {0};

    for (int over = 0; over < 2; over++) {
        put_repeated(&columns[COLUMN_TIMES], 0, (16 << 20) + over);
        assert_int_equal(is_taken(columns, 0), !over);

        for (int id = 1; id <= 524288 + over; id++) {
            put_byte(&columns[COLUMN_THREADS], 3);
            put_bytes(&columns[COLUMN_THREADS], (u8[]){id << 1 | 128, id >> 6 | 128, id >> 13}, 3);
        }
        assert_int_equal(is_taken(columns, 0), !over);

        put_varint(&columns[COLUMN_STACKS], 2ULL * (65536 + over));
        put_bytes(&columns[COLUMN_STACKS], (u8[]){REF_NEW, 0}, 2);
        put_repeated(&columns[COLUMN_STACKS], REF_FIRST, 65535 + over);
        assert_int_equal(is_taken(columns, 0), !over);

        /* A trigger with a long text. */
        put_bytes(&columns[COLUMN_HEADS], (u8[]){12, 0, 0}, 3);
        put_byte(&columns[COLUMN_TIMES], 0);
        put_varint(&columns[COLUMN_RECORDS], 3 + 65535 + over);
        put_varint(&columns[COLUMN_RECORDS], 1 + 65535 + over);
        put_repeated(&columns[COLUMN_RECORDS], 'x', 65535 + over);
        assert_int_equal(is_taken(columns, 1), !over);

        /* Gaps that stay open. */
        for (int i = 0; i < 16384 + over; i++)
            put_bytes(&columns[COLUMN_HEADS], (u8[]){8, 0, 0}, 3);
        put_repeated(&columns[COLUMN_TIMES], 0, 16384 + over);
        put_repeated(&columns[COLUMN_RECORDS], 0, 16384 + over);
        assert_int_equal(is_taken(columns, 16384 + over), !over);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_cut_anywhere_gives_its_whole_chunks),
        cmocka_unit_test(damage_costs_one_chunk_and_is_counted),
        cmocka_unit_test(damage_to_a_large_chunk_costs_only_that),
        cmocka_unit_test(what_cannot_be_read_is_refused_by_name),
        cmocka_unit_test(what_a_later_release_adds_is_passed_over),
        cmocka_unit_test(a_pass_over_all_threads_for_each_event_is_refused),
        cmocka_unit_test(a_thread_that_is_twice_in_a_table_is_damage),
        cmocka_unit_test(each_limit_is_reached_and_not_passed),
    };

    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
