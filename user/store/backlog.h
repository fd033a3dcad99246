/* Events that a reader makes up to begin or end a part of a recording, waiting their turn. */
#pragma once

#include "store/decoder.h"
#include "store/trail.h"

/* All zeros is empty. */
struct backlog {
    VEC(struct played) events;
    size_t given;
};

/* The rest of the event is zeros, for the caller to fill in before it adds another. */
struct played *backlog_add(struct backlog *backlog, enum event_type type, i64 ts, i32 cpu,
                           struct thread *thread);

/* Adds an EVENT_PRESENT, and notes in the trail that the next growth counts from it. */
struct played *backlog_present(struct backlog *backlog, struct trails *trails,
                               struct thread *thread, i64 ts, enum state state);

/* Adds the stack that a thread off the CPU is held at, if that is known. */
void backlog_stack(struct backlog *backlog, struct thread *thread, const struct sample *held,
                   i64 ts);

/* Presents a thread as it is, as if it were new to the stream. */
void backlog_present_anew(struct backlog *backlog, struct trails *trails, struct thread *thread,
                          i64 ts);

void backlog_lost(struct backlog *backlog, i64 ts, i32 cpu, const char *what, i64 count, i64 dur_ns,
                  bool closes_gap);

INLINE bool backlog_is_empty(const struct backlog *backlog)
{
    return backlog->given == backlog->events.count;
}

/* Valid until the next is added, or the backlog is trimmed. */
struct played *backlog_take(struct backlog *backlog);

/* If it is empty, gives back its memory, which may be that of an event for every thread. */
void backlog_trim(struct backlog *backlog);
