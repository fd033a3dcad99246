/* A compiled method, and the debug information that says what was inlined at each of its pcs. */
#pragma once

#include "jvm/hotspot/code_cache.h"

/* C2 inlines 15 deep, and 100 where it is forced to. */
#define MOST_SCOPES 256

/* Its parts, by address, whichever way the JDK stores them. */
struct nmethod {
    u64 method;
    u64 code;
    u64 stubs; /* follow the method's own instructions */
    u64 deopt_handlers[2];
    u64 original_pc_offset; /* from the frame's sp */
    u64 descriptors;
    u64 descriptor_count; /* 0 in the wrapper of a native method */
    u64 scopes;
    u64 metadata;
};

void nmethod_read(struct jvm *jvm, const struct blob *blob, struct nmethod *nmethod);

/* Whether the JVM can stop at `pc` and walk the frame: after a call, or at a poll. */
bool nmethod_describes(struct jvm *jvm, const struct nmethod *nmethod, u64 pc);

/* The frames of the first descriptor at or after `pc`, innermost first. Returns at least 1. */
int nmethod_frames(struct jvm *jvm, const struct nmethod *nmethod, u64 pc,
                   struct frame frames[MOST_SCOPES]);
