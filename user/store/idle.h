/* The idle time of each CPU, from a timeline. */
#pragma once

#include "records/event.h"

struct idle;

struct idle *idle_new(const struct run *run, const struct threads *threads);
void idle_free(struct idle *idle);

/* Takes each event before threads_apply() does. */
void idle_add(struct idle *idle, const struct event *event);

/* By CPU, from the last cut to `ts`. It is valid until the next. */
const i64 *idle_cut(struct idle *idle, i64 ts);
