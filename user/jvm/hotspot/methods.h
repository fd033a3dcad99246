/* The names, files and lines of Java methods. */
#pragma once

#include "jvm/hotspot/jvm.h"

struct method {
    const char *name; /* pkg.Class.method */
    const char *file; /* may be NULL */
    u64 bytecodes;    /* their address */
    u32 size;         /* of the bytecodes */
    bool has_lines;
    u64 epoch;
};

/* NULL unless a Method lies at `address`. */
const struct method *method_at(struct jvm *jvm, u64 address);

/* A frame at this bytecode index, with no line for one outside the method. `method` may be NULL. */
struct frame method_frame(struct jvm *jvm, const struct method *method, u64 index,
                          enum frame_kind kind);
