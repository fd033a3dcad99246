/*
 * Finds the spans in a process, and accounts for the time in which they had no probes.
 *
 * The kernel's probes are for one process or for all, and a child does not inherit them. So without
 * stopping it, or touching those that are not selected, new code runs for a moment unprobed.
 */
#pragma once

#include "jvm/ops/target.h"

/* Before the start, probes what a process may load later, or once it has exec'ed `program`. */
void span_search_ahead(struct site_context *context, struct target *target, const char *program);

/* What a process did at `ts`. Each leaves changed_ts set if a search is due. */
void span_search_on_code(const struct site_context *context, struct target *target, i64 ts);
void span_search_on_exec(struct site_context *context, struct target *target, i64 ts);

/* `parent` is NULL if it is not a target. */
void span_search_on_fork(const struct site_context *context, struct target *target,
                         const struct target *parent, i64 ts);

/* Probes the points that it has gained. */
void span_search(struct site_context *context, struct target *target);

/* It is no longer watched from `ts`. */
void span_search_end(struct site_context *context, struct target *target, i64 ts);

/* Widens a stretch to hold another, unless that is empty. */
void unobserved_add(struct unobserved *stretch, struct unobserved more);
