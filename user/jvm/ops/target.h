/* One selected process: finding its JVM and its spans, and putting probes on them. */
#pragma once

#include "jvm/ops/jvm_sites.h"
#include "jvm/ops/span.h"

/* What all targets share. */
struct site_context {
    struct tidemark_bpf *bpf;
    struct jvm_files *jvm_files;
    const span_list *spans;
    u64 points_found; /* in any process: bit span_cookie() */
    i64 jvms;         /* that have had probes */
    i64 bare_jvms;    /* that allow none */
};

struct site {
    dev_t device;
    ino_t inode;
    u64 purpose;
};

struct target {
    struct links links;
    VEC(struct site) sites; /* what has been done in which file */
    u64 points;             /* found since the last exec: bit span_cookie() */
    u32 execs;
};

/* Looks for a JVM among the mapped files. False if that is not allowed. */
bool target_find_jvm(struct site_context *context, struct target *target, bool from_birth);

/* Probes the libjvm.so that this java launcher, a path from here, is going to load. */
void target_expect_jvm(struct site_context *context, struct target *target, const char *launcher);

/* Looks for the spans in `program` and its libraries, or among the mapped files if that is NULL. */
void target_find_spans(struct site_context *context, struct target *target, const char *program);

/* Whether some of the spans have yet to be found in it. */
bool target_lacks_spans(const struct site_context *context, const struct target *target);

/* The process has begun another program, in which the spans may be in other files. */
void target_exec(struct target *target);

void target_clear(struct target *target);
