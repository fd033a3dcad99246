/*
 * GC logs as files: read alone, and merged into a timeline. Form feeds divide the input into the
 * operations that the probes saw (written as a log with uptimes), a log, and the files rotated out
 * of it. A file that begins with 'z' is compressed.
 */
#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "gclog_fuzz.h"
#include "jvm/gclog/alone.h"
#include "jvm/gclog/merge.h"
#include "jvm/gclog/unified.h"
#include "jvm/ops/workers.h"

/* When the JVM of the seeds started. */
#define ORIGIN_SECONDS 1714550400
#define RUN_NS (10 * SECOND)
#define PID 4100

static const char *const suffixes[] = {"", ".0", ".1", ".2"};
static char folder[] = "/dev/shm/tidemark-fuzz-XXXXXX";
static char paths[COUNT_OF(suffixes)][sizeof(folder) + 8];

struct script {
    struct source source;
    struct unified log;
    entry_list probed;
    size_t next;
    struct event event;
};

static void ignore(const char *message)
{
}

static void remove_folder(void)
{
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        unlink(paths[i]);
    rmdir(folder);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    if (!mkdtemp(folder))
        abort();
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        snprintf(paths[i], sizeof(paths[i]), "%s/log%s", folder, suffixes[i]);
    log_redirect(ignore);
    return atexit(remove_folder);
}

static struct scan next_part(struct scan *input)
{
    struct scan part = *input;

    if (scan_past(input, "\f"))
        part.end = input->at - 1;
    else
        input->at = input->end;
    return part;
}

static void write_file(const char *path, struct scan text)
{
    const struct timespec changed[2] = {{ORIGIN_SECONDS}, {ORIGIN_SECONDS + 4}};
    gzFile file = gzopen(path, scan_word(&text, "z") ? "w1" : "wT");

    gzwrite(file, text.at, scan_size(text));
    gzclose(file);
    utimensat(AT_FDCWD, path, changed, 0);
}

static void add_probed(void *context, struct scan line)
{
    struct script *script = context;

    unified_line(&script->log, line, &script->probed);
}

static int script_read(struct source *source, const struct event **event, int timeout_ms)
{
    struct script *script = (struct script *)source;
    size_t next = script->next++;

    if (!next) {
        script->event = (struct event){EVENT_START, -1};
    } else if (next > script->probed.count) {
        script->event = (struct event){EVENT_END, -1, RUN_NS, .end.dur_ns = RUN_NS};
    } else {
        struct log_entry *entry = &script->probed.items[next - 1];
        i64 ts = clamp_i64(entry->end.uptime_ns, script->event.ts, RUN_NS);

        entry->op.pid = PID;
        entry->op.context = UNMEASURED;
        script->event = (struct event){EVENT_OP, -1, ts, .op = entry_op(entry)};
    }
    *event = &script->event;
    return 1;
}

static void script_close(struct source *source)
{
}

static void play(struct source *source)
{
    const struct event *event = NULL;
    i64 ts = UNMEASURED;

    while (source->read(source, &event, 0) > 0 && event->type != EVENT_END) {
        assert(event->ts >= ts);
        ts = event->ts;
        if (event->type == EVENT_OP)
            assert(event->op->dur_ns >= 0 && strlen(event->op->name) < OP_TEXT_SIZE);
    }
    source->close(source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct run run = {.has = WANT_OPS | WANT_SWITCHES,
                            .realtime_offset_ns = ORIGIN_SECONDS * SECOND};
    struct threads *threads = threads_new();
    struct script script = {{script_read, NULL, script_close, &run, threads}};
    struct scan input = {(const char *)data, (const char *)data + size};
    struct scan probed = next_part(&input);
    struct log_options options = {0};
    struct log_merge *merge;
    struct source *alone;

    unified_init(&script.log);
    feed_lines((const uint8_t *)probed.at, scan_size(probed), &script.probed, add_probed, &script);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        unlink(paths[i]);
        if (scan_size(input))
            write_file(paths[i], next_part(&input));
    }
    *vec_add(&options.paths) = paths[0];
    if (!log_source_open(&options, &(struct source_config){0}, &alone))
        play(alone);
    if (!log_merge_open(&merge, &options))
        play(workers_over(log_merge_over(merge, &script.source), false));
    vec_free(&options.paths);
    vec_free(&script.probed);
    threads_free(threads);
    return 0;
}
