/* tidemark why: the longest stalls, and who caused them. */
#include <unistd.h>

#include "base/parse.h"
#include "cli/command.h"
#include "formats/fields.h"
#include "formats/why/answer.h"

#define MAX_LIMIT 10000

/* Past this many, a loss is joined to the last one of its kind. */
#define MAX_NOTICES 10000

enum {
    FORMAT_TEXT,
    FORMAT_JSON,
};

static i64 limit = 10;
static bool all_sleeps;

struct why {
    struct stalls *stalls;
    /* Kept for the end, since records come in order of time and the stalls are not known before. */
    VEC(struct event) notices;
    struct map texts;
};

static void join_loss(struct why *why, struct event *loss)
{
    for (size_t i = why->notices.count; i-- > 0;) {
        struct event *last = &why->notices.items[i];

        if (last->type != EVENT_LOST || last->lost.what != loss->lost.what)
            continue;
        if (last->lost.count == UNMEASURED || loss->lost.count == UNMEASURED)
            loss->lost.count = UNMEASURED;
        else
            loss->lost.count += last->lost.count;
        loss->lost.dur_ns = loss->ts - last->ts + max_i64(last->lost.dur_ns, 0);
        loss->cpu = loss->cpu == last->cpu ? loss->cpu : -1;
        memmove(last, last + 1, (--why->notices.count - i) * sizeof(*last));
        return;
    }
}

static void keep_notice(struct why *why, const struct event *event)
{
    struct event notice = *event;

    notice.thread = NULL;
    if (event->type == EVENT_TRIGGER) {
        notice.text = intern(&why->texts, event->text);
    } else {
        notice.lost.what = intern(&why->texts, event->lost.what);
        if (why->notices.count >= MAX_NOTICES)
            join_loss(why, &notice);
    }
    *vec_add(&why->notices) = notice;
}

static void write_answer(struct why *why, struct out *out, const struct run *run,
                         const struct event *end)
{
    struct answer answer = {
        .run = run, .end = end, .notices = why->notices.items, .notice_count = why->notices.count};
    size_t delays;

    answer.stalls = stalls_worst(why->stalls, &answer.stall_count);
    answer.delays = delays_ranked(stalls_delays(why->stalls), &delays);
    answer.delay_count = min_i64((i64)delays, limit);
    answer.delays_left_out = delays - answer.delay_count;
    if (request.format == FORMAT_JSON)
        answer_write_json(out, &answer);
    else
        answer_write_text(out, &answer);
}

static void begin(struct why *why, struct out *out, const struct source *source,
                  const struct event *start)
{
    const struct source_config *config = &request.source;

    why->stalls = stalls_new(source->run, source->threads, limit, all_sleeps);
    if (request.format == FORMAT_JSON)
        json_envelope(out, source->run, start);
    if (!config->recording && !config->program && !config->duration_ns && isatty(STDERR_FILENO))
        log_note("watching for stalls: press Ctrl-C to see them");
}

static int handle(void *context, struct out *out, struct source *source, const struct event *event)
{
    struct why *why = context;

    if (UNLIKELY(event->type == EVENT_START))
        begin(why, out, source, event);
    stalls_add(why->stalls, event);
    if (event->type == EVENT_LOST || event->type == EVENT_TRIGGER)
        keep_notice(why, event);
    else if (event->type == EVENT_END)
        write_answer(why, out, source->run, event);
    return 0;
}

static int run_why(void)
{
    struct why why = {0};

    request.source.want |= STALLS_WANTS | (request.source.recording ? WANT_STACKS : 0);

    int result = request_stream(handle, &why);

    stalls_free(why.stalls);
    vec_free(&why.notices);
    map_free(&why.texts, intern_free);
    return result;
}

static int set_limit(const struct flag *flag, const char *text)
{
    if (!parse_integer(text, 1, MAX_LIMIT, &limit))
        return fail_usage("--limit takes a number from 1 to %d, not '%s'; 'tidemark trace "
                          "--min-wait T' lists every long wait",
                          MAX_LIMIT, text);
    return 0;
}

static const struct command why_command = {
    .name = "why",
    .rank = 50,
    .summary = "What were the longest stalls, and who caused them?",
    .description = "Explains the longest stalls of the selected threads: who held the CPU, whether "
                   "a quota did, whether another CPU was idle, and who woke them. Then ranks who "
                   "delayed whom.",
    .examples =
        (const struct example[]){
            {"tidemark why -n nginx -d 30s", "Why a service was late, and because of whom"},
            {"tidemark why --stacks -- ./job", "The same for a program, with the code it was in"},
            {"tidemark why -r run.tmk --clock realtime --from 14:03:07 --to 14:03:09",
             "What happened at a time in a log"},
            {0},
        },
    .flags =
        (const struct flag[]){
            {"limit", 0, "N", "The stalls to explain, and the rows of the ranking (default 10)",
             set_limit},
            {"sleeps", 0, NULL, "Count every sleep as a stall, also an idle one", flag_true,
             &all_sleeps},
            {0},
        },
    .formats = (const char *const[]){[FORMAT_TEXT] = "text", [FORMAT_JSON] = "json", NULL},
    .run = run_why,
};
REGISTER_COMMAND(why_command);
