/*
 * All the events of a recording. Where it begins at a keyframe or goes on after damage, the reader
 * makes up the events that a live source gives at its start and after a gap.
 */
#pragma once

#include "store/backlog.h"
#include "store/input.h"

struct reader {
    struct run run;
    i64 planned_ts; /* see struct run_record */
    struct threads *threads;
    struct trails trails;
    struct input *input;
    bool whole;  /* no thread can be missing from the table */
    bool closed; /* it has reached the end that the recorder wrote */

    /* Private. */
    struct decoder *decoder;
    struct played played;
    struct backlog backlog;
    struct chunk_header header;
    bool table_pending;
    bool keyframe_sound;
    bool sought;
    bool refused;
    i64 events; /* read or recovered from a table, before the chunk in hand */
    i64 visits; /* to threads, in passes over all of them */
    i64 serial;
    i64 ts;
    unsigned complaints;
};

/* Returns 0, FAILED or BAD_USAGE. Close it in any case. */
int reader_open(struct reader *reader, const char *path, bool with_stacks);
void reader_close(struct reader *reader);

/* No more events will be read. Frees the buffers, before a view builds its answer beside them. */
void reader_finish(struct reader *reader);

/* Skips ahead to some time before a moment, if it can. Call it before the first event. */
void reader_seek(struct reader *reader, const struct moment *moment);

/*
 * The next event, from the first after EVENT_START to EVENT_END; NULL if none came in time. The
 * caller passes each to trails_follow() and threads_apply() before it asks for another.
 */
struct played *reader_next(struct reader *reader, int timeout_ms);

/*
 * Says that the last event costs a pass over all threads. If a file asks for more of those than a
 * true one can, its next event is an EVENT_END with END_ERROR.
 */
void reader_count_pass(struct reader *reader);
