/* A timeline as JSON Lines. */
#include "formats/timeline.h"
#include "formats/trace/records.h"

static int lines_open(const struct timeline *timeline, void **writer)
{
    *writer = (void *)timeline;
    return 0;
}

static int lines_write(void *writer, const struct event *event)
{
    const struct timeline *timeline = writer;
    union value values[RECORD_MAX_FIELDS];

    if (!timeline_shows(timeline, event))
        return 0;

    enum record_type type = record_of(event, values);

    if (type == RECORD_NONE || type == RECORD_LOST) {
        json_envelope(timeline->out, timeline->run, event);
        return 0;
    }

    const struct record_shape *shape = &record_shapes[type];

    json_open(timeline->out, shape->name, run_time(timeline->run, event->ts));
    json_fields(timeline->out, shape->fields, values, shape->count);
    json_close(timeline->out);
    return 0;
}

static void lines_close(void *writer)
{
}

const struct timeline_format timeline_json = {
    .open = lines_open,
    .write = lines_write,
    .close = lines_close,
};
