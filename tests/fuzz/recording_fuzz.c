/*
 * Reads a recording. No fuzzer guesses a checksum or a deflate stream, so unless the input begins
 * like a file it is a script for one, which is packed here:
 *
 *     a byte of options, then for each chunk: kind, flags, events, events lost before it, open
 * gaps, duration, and each column with its length in front
 */
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "records/op.h"
#include "records/report.h"
#include "store/chunk.h"
#include "store/layout.h"
#include "store/replay.h"

volatile size_t touched;

static void put_chunk(byte_list *file, const struct chunk_header *header, const byte_list *columns)
{
    static struct packer *packer;

    packer = packer ? packer : packer_new(0);

    struct chunk chunk = chunk_pack(packer, header, columns);

    put_bytes(file, chunk.bytes, chunk.size);
}

static void pack_script(byte_list *file, struct cursor script)
{
    const struct run_record run = {{.cpus = 4, .cpu_limit = 4, .has = ~0U}};
    struct chunk_header header = {CHUNK_RUN};
    byte_list columns[COLUMN_COUNT] = {0};

    vec_reserve(file, FILE_HEADER_SIZE);
    file_header_write(file->items, 0);
    file->count = FILE_HEADER_SIZE;
    record_put(&columns[COLUMN_RECORDS], &run_layout, &run);
    put_chunk(file, &header, columns);
    for (int count = 0; count < 8 && cursor_has_more(&script); count++) {
        header.serial += header.events;
        header.kind = take_byte(&script);
        header.flags = take_byte(&script);
        header.events = take_varint(&script);
        header.serial += take_byte(&script);
        header.open_gaps = take_byte(&script);
        header.first_ts = header.last_ts;
        header.last_ts += (u32)take_varint(&script);
        for (int id = 0; id < COLUMN_COUNT; id++) {
            struct cursor column = take_span(&script, take_varint(&script));

            columns[id].count = 0;
            put_bytes(&columns[id], column.at, column.end - column.at);
        }
        put_chunk(file, &header, columns);
    }
    columns_free(columns);
}

static size_t touch_thread(const struct source *source, const struct thread *thread)
{
    if (!thread)
        return 0;
    if ((source->threads && threads_at(source->threads, thread->index) != thread) ||
        thread->cpu >= source->run->cpu_limit)
        abort();
    return strlen(thread->who.comm) + (thread->who.cgroup ? strlen(thread->who.cgroup) : 0);
}

/* Follows every pointer, as a view would. */
static size_t touch(const struct source *source, const struct event *event)
{
    size_t sum = touch_thread(source, event->thread);

    if (event->type == EVENT_SWITCH)
        sum += touch_thread(source, event->sw.next);
    if (event->type == EVENT_WAKE)
        sum += touch_thread(source, event->wake.waker);
    if (event->type == EVENT_FORK)
        sum += touch_thread(source, event->parent);
    if (event->type == EVENT_OP)
        sum += strlen(event->op->name);
    if (event->type == EVENT_LOST)
        sum += strlen(event->lost.what);
    if (event->type == EVENT_TRIGGER)
        sum += strlen(event->text);
    for (u32 i = 0; event->type == EVENT_STACK && i < event->sample->stack->depth; i++)
        sum += strlen(event->sample->stack->frames[i]->name);
    for (size_t i = 0; event->type == EVENT_REPORT && i < event->report->count; i++) {
        const struct usage *usage = &event->report->usages[i];

        if (totals_duration(usage->totals) > event->report->dur_ns)
            abort();
    }
    return sum;
}

static void replay(const char *path, u8 options)
{
    static char *globs[] = {"*1*"};
    struct source_config config = {
        .want = options & 1
                    ? WANT_TOTALS | WANT_PER_CPU | WANT_IDLE | WANT_HISTOGRAMS | WANT_CGROUPS
                    : ~(unsigned)WANT_TOTALS,
        .selection = {.comms = {globs, options >> 1 & 1}, .children = true},
        .recording = path,
        .from = options & 4 ? "+20ms" : NULL,
        .to = options & 8 ? "-20ms" : NULL,
        .interval_ns = options & 16 ? 300 * MILLISECOND : 0,
        .duration_ns = 60 * SECOND,
    };
    const struct event *event;
    struct source *source;
    i64 ts = INT64_MIN;

    if (replay_open(&config, &source))
        return;
    while (source->read(source, &event, -1) > 0) {
        if (event->ts < ts || event->cpu >= source->run->cpu_limit)
            abort();
        ts = event->ts;
        touched += touch(source, event);
        if (event->type == EVENT_END)
            break;
    }
    source->close(source);
}

static void ignore_message(const char *message)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    bool is_file = size && *data == (u8)FORMAT_MAGIC[0];
    u8 options = is_file ? size : take_byte(&input);
    byte_list file = {0};
    int fd = memfd_create("recording", 0);
    char path[32];

    log_redirect(ignore_message);
    if (is_file)
        put_bytes(&file, data, size);
    else
        pack_script(&file, input);
    if (write(fd, file.items, file.count) < 0)
        abort();
    snprintf(path, sizeof(path), "/dev/fd/%d", fd);
    replay(path, options);
    close(fd);
    vec_free(&file);
    return 0;
}
