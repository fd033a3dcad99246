/* Whatever the reader of recordings lets through goes to the stall finder and to every format. */
#include "formats/timeline.h"
#include "formats/why/answer.h"
#include "store/replay.h"

static int open_and_show(const struct source_config *config, struct source **source);

#define replay_open open_and_show
#include "recording_fuzz.c" // NOLINT(bugprone-suspicious-include)
#undef replay_open

static const struct timeline_format *const formats[] = {
    &timeline_text, &timeline_json, &timeline_csv, &timeline_perfetto, &timeline_dat};

static int discard(void *context, const void *bytes, size_t size)
{
    return 0;
}

static void explain(struct stalls *stalls, const struct timeline *timeline, const struct event *end)
{
    struct answer answer = {timeline->run, end};

    answer.stalls = stalls_worst(stalls, &answer.stall_count);
    answer.delays = delays_ranked(stalls_delays(stalls), &answer.delay_count);
    answer_write_text(timeline->out, &answer);
    answer_write_json(timeline->out, &answer);
}

static void show(struct source *source, const struct event *event)
{
    struct timeline timeline = {out_to_sink(discard, NULL), source->run, source->threads};
    struct stalls *stalls = stalls_new(source->run, source->threads, 3, false);
    void *writers[COUNT_OF(formats)];

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i]->open(&timeline, &writers[i]))
            abort();
    }
    do {
        stalls_add(stalls, event);
        for (size_t i = 0; i < COUNT_OF(formats); i++)
            formats[i]->write(writers[i], event);
    } while (event->type != EVENT_END && source->read(source, &event, -1) > 0);
    explain(stalls, &timeline, event);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        formats[i]->close(writers[i]);
    stalls_free(stalls);
    out_close(timeline.out);
}

/* It reads to the end itself, and so leaves its caller no source. */
static int open_and_show(const struct source_config *config, struct source **source)
{
    const struct event *event;

    if (config->want & WANT_TOTALS || replay_open(config, source))
        return FAILED;
    if ((*source)->read(*source, &event, -1) > 0)
        show(*source, event);
    (*source)->close(*source);
    return FAILED;
}
