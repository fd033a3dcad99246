/* From a pc to the blob of generated code that holds it. */
#pragma once

#include "jvm/hotspot/jvm.h"

struct blob {
    u64 address;
    u64 end;
    u64 identity;    /* tells it from another that had the same address */
    u64 frame_size;  /* in bytes, with the return address; 0 where it is not fixed */
    u64 first_epoch; /* in which it was seen. A live nmethod and its methods do not change. */
    bool is_nmethod;
};

/* False until the JVM has made its heaps. */
bool code_cache_load(struct jvm *jvm);

bool code_cache_holds(const struct jvm *jvm, u64 pc);

/* False where no live blob is. */
bool code_cache_find(struct jvm *jvm, u64 pc, struct blob *blob);

/* Whether a blob that was found earlier is still there. */
bool code_cache_still_has(struct jvm *jvm, const struct blob *blob);

/* The name of the stub routine at `pc` where the JVM tells it, else that of its blob. */
const char *code_cache_name(struct jvm *jvm, const struct blob *blob, u64 pc);
