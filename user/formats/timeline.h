/* One format of `tidemark trace`. The table of them is in cli/trace.c. */
#pragma once

#include "base/out.h"
#include "records/source.h"

#define TIMELINE_WANTS (WANT_THREADS | WANT_SWITCHES | WANT_WAKES | WANT_OPS)

struct timeline {
    struct out *out;
    const struct run *run;
    const struct threads *threads;
    i64 min_wait_ns; /* above 0: only the switches that end so long a wait, and no wake-ups */
};

struct timeline_format {
    unsigned want; /* beyond TIMELINE_WANTS */
    bool binary;   /* not for a terminal */
    /* Called just before EVENT_START. `timeline` outlives the writer. Returns 0 or FAILED. */
    int (*open)(const struct timeline *timeline, void **writer);
    /*
     * Takes every event from EVENT_START to EVENT_END, those of neighbours too, and finishes the
     * output at the last. Returns 0, or FAILED or BAD_USAGE, which ends the run.
     */
    int (*write)(void *writer, const struct event *event);
    /* Frees, also after a failure, and writes nothing. */
    void (*close)(void *writer);
};

extern const struct timeline_format timeline_text;
extern const struct timeline_format timeline_json;
extern const struct timeline_format timeline_csv;
extern const struct timeline_format timeline_perfetto;
extern const struct timeline_format timeline_dat;
extern const struct timeline_format timeline_html;

INLINE bool thread_is_selected(const struct thread *thread)
{
    return thread && thread->who.selected;
}

/* Whether the user asked for an event. One about neighbours alone is not shown. */
bool timeline_shows(const struct timeline *timeline, const struct event *event);

/* Whether it is an EVENT_CHANGE that gives the thread another name. */
INLINE bool event_renames(const struct event *event)
{
    return event->type == EVENT_CHANGE && strcmp(event->thread->who.comm, event->next->comm) != 0;
}
