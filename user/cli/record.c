/* tidemark record: the timeline into a file, or into a flight recorder. */
#include <signal.h>
#include <stdatomic.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "records/stack.h"
#include "store/flight.h"
#include "store/writer.h"

#define MEBIBYTE (1LL << 20)
#define DEFAULT_FILES 20
#define DEFAULT_MEMORY (256 * MEBIBYTE)

static struct flight_options flight_options = {.memory = DEFAULT_MEMORY};
static i64 max_files = DEFAULT_FILES;

/* When SIGUSR1 came, until the timeline gets there; or 0. */
static _Atomic i64 signal_ts;

/* It has a flight recorder or a writer. */
struct recorder {
    struct out *out;
    struct flight *flight;
    struct writer *writer;
    i64 bytes;
};

static int set_trigger(const struct flag *flag, const char *text)
{
    return trigger_parse(vec_add(&flight_options.triggers), text);
}

static int set_memory(const struct flag *flag, const char *text)
{
    static const char units[] = "KMGT";
    char *unit;
    double size = strtod(text, &unit);

    unit += strspn(unit, " ");

    const char *prefix = *unit ? strchr(units, *unit & ~0x20) : NULL;

    size *= prefix ? 1LL << 10 * (prefix - units + 1) : 1;
    unit += prefix != NULL;
    if ((*unit && strcasecmp(unit, "B") != 0 && strcasecmp(unit, "iB") != 0) ||
        !(size >= 4 * MEBIBYTE && size <= 1e15))
        return fail_usage("--max-memory cannot be '%s': give 4M or more, such as 64M or 2G", text);
    flight_options.memory = (i64)size;
    return 0;
}

static void on_user_signal(int number)
{
    i64 none = 0;

    atomic_compare_exchange_strong(&signal_ts, &none, now_ns());
}

static void put_chunk(void *context, const struct chunk *chunk)
{
    struct recorder *recorder = context;

    out_bytes(recorder->out, chunk->bytes, chunk->size);
    out_drain(recorder->out);
    recorder->bytes += chunk->size;
}

static int begin(struct recorder *recorder, const struct source *source)
{
    struct out *out = recorder->out;

    if (flight_options.last_ns || !out) {
        recorder->flight = flight_new(&flight_options, source);
        log_note("recording the last %s in memory; 'kill -USR1 %d' writes it",
                 text_duration(flight_options.last_ns).text, getpid());
        return 0;
    }
    /* A file that is replaced may have been open to others. */
    if (out->truncate && fchmod(out->fd, 0600))
        return fail("cannot make %s private: %m; remove it, or give -o another name", out->name);
    recorder->writer = writer_new(source, put_chunk, recorder);
    writer_put_opening(recorder->writer, out, source->run, 0, request.source.duration_ns);
    if (out_flush(out) < 0)
        return FAILED;
    if (!request.source.program)
        log_note("recording to %s", out->name);
    return 0;
}

INLINE void add(struct recorder *recorder, const struct event *event)
{
    if (recorder->flight)
        flight_add(recorder->flight, event);
    else if (event->type != EVENT_END)
        writer_add(recorder->writer, event);
    if (UNLIKELY(event->type == EVENT_STACK))
        stack_release(event->sample->stack);
}

static int finish(struct recorder *recorder, const struct event *end)
{
    struct out *out = recorder->out;
    int status = end->end.reason == END_ERROR ? FAILED : end->end.status;

    if (end->end.lost)
        log_note("%lld events were lost; the recording says when", end->end.lost);
    if (recorder->flight) {
        if (!flight_written(recorder->flight) && !flight_failed(recorder->flight))
            log_note("no trigger fired, so no file was written");
        return flight_failed(recorder->flight) ? FAILED : status;
    }
    writer_flush(recorder->writer);
    writer_put_ending(recorder->writer, out, end->ts, end);
    if (out_flush(out) < 0)
        return FAILED;
    log_note("wrote %s events of %s to %s, in %s bytes",
             text_count(writer_events(recorder->writer)).text, text_duration(end->end.dur_ns).text,
             out->name, text_count(recorder->bytes).text);
    return status;
}

/* Whether there is no point in going on: the output has closed or failed, or has had its file. */
static bool output_is_done(struct recorder *recorder, int *status)
{
    int flushed = recorder->out ? out_flush(recorder->out) : 0;

    *status = flushed < 0 ? FAILED : 0;
    return flushed || (recorder->out && recorder->flight && flight_written(recorder->flight));
}

static int record_events(struct recorder *recorder, struct source *source)
{
    for (;;) {
        const struct event *event;
        int status = source->read(source, &event, -1);

        if (status < 0)
            return status;
        if (!status)
            continue;
        if (UNLIKELY(event->type == EVENT_START)) {
            if (begin(recorder, source))
                return FAILED;
            continue;
        }

        i64 mark_ts = atomic_load_explicit(&signal_ts, memory_order_relaxed);

        if (UNLIKELY(mark_ts) && (event->ts > mark_ts || event->type == EVENT_END)) {
            signal_ts = 0;
            mark_ts = clamp_i64(mark_ts, source->run->start_ts, event->ts);
            add(recorder, &(struct event){EVENT_TRIGGER, -1, mark_ts, .text = "SIGUSR1"});
        }
        add(recorder, event);
        if (UNLIKELY(event->type == EVENT_END))
            return finish(recorder, event);
        if (UNLIKELY(event->type == EVENT_TICK) && output_is_done(recorder, &status))
            return status;
    }
}

static int check_flags(void)
{
    static const char *const of_flight[] = {"trigger", "after", "max-files", "max-memory"};

    if (flag_given("last") && !flight_options.last_ns)
        return fail_usage("--last cannot be 0: give the time to keep, such as 10s");
    if (!max_files)
        return fail_usage("--max-files cannot be 0: give 1 or more");
    for (size_t i = 0; i < COUNT_OF(of_flight); i++)
        if (!flight_options.last_ns && flag_given(of_flight[i]))
            return fail_usage("--%s is for the flight recorder: add --last, as in --last 10s",
                              of_flight[i]);
    return 0;
}

static bool is_pipe_or_device(const char *path)
{
    struct stat status;

    return !stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static int open_output(struct recorder *recorder)
{
    const char *path = request.output;
    bool standard = !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;

    request.source.program_to_stderr = standard;
    if (flight_options.last_ns && !standard && !is_pipe_or_device(path))
        return shelf_open(&flight_options.shelf, path, max_files);
    if (out_open(&recorder->out, standard ? NULL : path, 0600))
        return FAILED;
    if (isatty(recorder->out->fd))
        return fail_usage("a recording is not for a terminal: give -o FILE.tmk, or pipe it");
    flight_options.stream = recorder->out;
    return 0;
}

static int run_record(void)
{
    struct sigaction on_signal = {.sa_handler = on_user_signal, .sa_flags = SA_RESTART};
    struct recorder recorder = {0};
    struct source *source = NULL;
    int status = check_flags();

    request.source.want |=
        WANT_THREADS | WANT_SWITCHES | WANT_WAKES | WANT_NEIGHBOURS | WANT_CGROUPS | WANT_OPS;
    sigaction(SIGUSR1, &on_signal, NULL);
    if (!status)
        status = open_output(&recorder);
    if (!status)
        status = request_open(&source);
    if (!status)
        status = record_events(&recorder, source);
    flight_free(recorder.flight);
    writer_free(recorder.writer);
    shelf_free(flight_options.shelf);
    if (source)
        source->close(source);
    return out_close(recorder.out) ? FAILED : status;
}

static const struct command record_command = {
    .name = "record",
    .rank = 40,
    .summary = "Keep the timeline for later, or around a stall",
    .description =
        "Writes every switch, wake-up and migration, and the names of threads, to a recording that "
        "the other commands read with -r. Threads outside the selection are recorded too, so that "
        "they can be blamed. With --last it is a flight recorder, which writes a numbered file "
        "only "
        "on a trigger or SIGUSR1.",
    .examples =
        (const struct example[]){
            {"tidemark record -o run.tmk -d 10s", "Ten seconds of the whole system"},
            {"tidemark record -o build.tmk --stacks -- make", "A program, with stacks"},
            {"tidemark record -o stall.tmk -n java --last 10s --trigger 'wait>20ms' --after 1s",
             "stall.1.tmk, stall.2.tmk and so on, each around a long wait"},
            {"ssh host sudo tidemark record -d 5s -o - | tidemark stat -r -",
             "Another host, read here"},
            {0},
        },
    .flags =
        (const struct flag[]){
            {"output", 'o', "FILE", "The recording; - is standard output", flag_text,
             &request.output},
            {"last", 0, "T", "Keep only the last T, and write it on a trigger or SIGUSR1",
             flag_duration, &flight_options.last_ns},
            {"trigger", 0, "'WHAT>T'",
             "Write when a wait, throttled, blocked, sleep, run, pause or span lasts over T",
             set_trigger},
            {"after", 0, "T", "Go on for T after the trigger before writing (default 0)",
             flag_duration, &flight_options.after_ns},
            {"max-files", 0, "N", "Keep the latest N files of this run (default 20)", flag_count,
             &max_files},
            {"max-memory", 0, "SIZE",
             "Hold at most SIZE of events, even if that is less than --last "
             "(default 256M)",
             set_memory},
            {0},
        },
    .run = run_record,
};
REGISTER_COMMAND(record_command);
