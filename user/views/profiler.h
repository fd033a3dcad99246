/*
 * Makes a profile from a stream of events.
 *
 * In cpu mode, samples are counted. In the other modes all time comes from the switches, and the
 * samples only say which stacks it belongs to, so that a thread's total is that of `stat`.
 */
#pragma once

#include "records/source.h"
#include "views/profile.h"

struct profiler;

/* The WANT_* flags that a mode needs. */
unsigned profiler_wants(enum profile_mode mode);

/* `profile` is complete once EVENT_END has been added. */
struct profiler *profiler_new(struct profile *profile);
void profiler_free(struct profiler *profiler);

/* For a source whose stacks only stand in for the real ones, which this gives at the end. */
typedef const struct stack *stack_redeemer(const struct stack *stack);
void profiler_redeem_with(struct profiler *profiler, stack_redeemer *redeem);

void profiler_add(struct profiler *profiler, const struct source *source,
                  const struct event *event);
