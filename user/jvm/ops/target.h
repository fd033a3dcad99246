/* One selected process, and the files of it that have probes. */
#pragma once

#include "jvm/ops/jvm_sites.h"
#include "jvm/ops/span_sites.h"
#include "stacks/maps.h"

/* A time in which some process may have run a span with no probe on it. `to` is 0 for none. */
struct unobserved {
    i64 from;
    i64 to;
};

/* What all targets share. */
struct site_context {
    struct jvm_files *jvm_files;
    struct span_files *span_files;
    const span_list *spans;
    u64 points_found; /* in any process */
    i64 jvms;         /* that have had probes */
    i64 bare_jvms;    /* that allow none */
    struct unobserved unobserved;
};

/* The purpose of a site, unless that is the cookie of a span's point. */
#define PURPOSE_JVM (2ULL * MAX_SPANS)

struct site {
    dev_t device;
    ino_t inode;
    u64 purpose;
    i64 ts; /* from when it has had its probes */
};

struct target {
    struct links links;
    VEC(struct site) sites;

    /* For span_search.c. */
    struct image image; /* all zeros when unknown */
    u64 mapped;         /* the points that have probes in files that it has mapped */
    u64 ahead;          /* those that have them in files that it is expected to map */
    i64 probed_ts;      /* of its latest site */
    i64 searched_ts;    /* when its mappings were last read */
    i64 changed_ts;     /* since when it has had code that was not searched; or 0 */
    i64 refused_ts;     /* since when it has lacked a probe that was refused; or 0 */
    bool plain_copy;    /* that code is a copy of a process that has no point */
    bool expected;      /* `ahead` is for the program that it is about to exec */
};

/* NULL if the process has not been probed for this purpose in this file. */
const struct site *target_site(const struct target *target, const struct stat *file, u64 purpose);
const struct site *target_add_site(struct target *target, const struct stat *file, u64 purpose);

/* The path of its program as it sees it; allocated, or NULL. */
char *target_program(const struct target *target);

/* As maps_of(), but also refused where only the names of its files may be read. */
struct maps *target_maps(const struct target *target, const struct image *image);

/* Looks for a JVM among the mapped files. False if that is not allowed. */
bool target_find_jvm(struct site_context *context, struct target *target, bool from_birth);

/* Probes the libjvm.so that this java launcher, a path as the process sees it, is going to load. */
void target_expect_jvm(struct site_context *context, struct target *target, const char *launcher);

void target_clear(struct target *target);
