/* Turning the kernel's messages, once they are in order, into events about threads. */
#pragma once

#include "live/cgroups.h"
#include "records/event.h"

struct narrator;

struct narrator *narrator_new(struct cgroups *cgroups, const struct settings *settings);
void narrator_free(struct narrator *narrator);
struct threads *narrator_threads(const struct narrator *narrator);

/* Notes a message ahead of its turn, to name a thread whose birth was lost. */
void narrator_foresee(struct narrator *narrator, const struct thread_message *message);

/* Drops what was foreseen of a thread whose message will not be told. */
void narrator_overlook(struct narrator *narrator, const struct thread_message *message);

/* Each queues a few events, and may be called only when narrator_next() has given all of them. */
void narrator_tell(struct narrator *narrator, const struct message *message, i64 ts, int cpu);
void narrator_pass(struct narrator *narrator, const struct event *event);

/* After a snapshot has been told: the threads that it lacked have gone. */
void narrator_end_snapshot(struct narrator *narrator, i64 ts);

/* Applies the event that it gave before, and gives the next, or NULL. */
const struct event *narrator_next(struct narrator *narrator);
