/*
 * A feature that adds its own BPF programs to a live run: stack sampling, or user-space probes.
 *
 * Every program and map of the object is off until something asks for it.
 */
#pragma once

#include "records/source.h"

struct live;
struct tidemark_bpf;

/* Any function may be NULL. All run on the thread that reads the source. */
struct probe {
    /* The types of message that are its own: a bit for each of enum message_type. */
    u64 messages;

    /* Before loading: turn programs and maps on, size them, and set read-only globals. */
    int (*configure)(struct probe *probe, struct tidemark_bpf *bpf);

    /* After loading and the first selection, and before the run begins. */
    int (*start)(struct probe *probe, struct tidemark_bpf *bpf);

    /* Once it has begun, and before PROGRAM's first instruction. */
    int (*attach)(struct probe *probe, struct live *live, struct tidemark_bpf *bpf);

    /* A message from message_send(), as soon as it arrives and so not in order of time. */
    void (*message)(struct probe *probe, const void *message, size_t size);

    /*
     * Called about every 50 ms, to inject all that it has up to `ts`. Returns `ts`, or an earlier
     * time to hold the timeline back at.
     */
    i64 (*catch_up)(struct probe *probe, i64 ts);

    /* Each event of the timeline, in order, just before the reader gets it. */
    void (*observe)(struct probe *probe, const struct event *event);

    /* The run is ending at `ts`: detach, and inject what is left. */
    void (*finish)(struct probe *probe, i64 ts);

    void (*free)(struct probe *probe);
};

/*
 * Puts an event into the timeline, in its place by event->ts, or at once if that has passed.
 * event->thread is set from `thread_id` then; 0, or a thread that has gone, gives NULL. `owned`,
 * which may be NULL, is freed when the reader has finished with the event.
 */
void live_inject(struct live *live, const struct event *event, u64 thread_id, void *owned);

/* The threads known so far, which may be ahead of the timeline. */
const struct threads *live_threads(const struct live *live);

/* The pid of PROGRAM, which is held before its exec until every probe is attached; or 0. */
int live_program_pid(const struct live *live);

/* Turns on the programs and maps that `names` lists, divided by spaces. For configure(). */
int bpf_enable(struct tidemark_bpf *bpf, const char *names);

/* Runs an iterator program to its end and hands `each` the records of `size` bytes it wrote. */
struct bpf_link;
int bpf_iterate(struct bpf_link *link, size_t size, void (*each)(void *context, const void *record),
                void *context);
