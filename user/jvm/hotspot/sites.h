/* What lies at a pc of generated code, remembered for as long as its blob is the same one. */
#pragma once

#include "jvm/hotspot/nmethod.h"

enum site_kind {
    SITE_INTERPRETER,
    SITE_COMPILED,       /* a Java method */
    SITE_WRAPPER,        /* a native method's wrapper, or a method handle's linker */
    SITE_DEOPT_HANDLER,  /* where a deoptimised frame returns to */
    SITE_CALL_STUB,      /* where Java code returns to C++ */
    SITE_RETURN_BARRIER, /* where a virtual thread returns to frames that are in the heap */
    SITE_ADAPTER,        /* between interpreted and compiled code */
    SITE_STUB,
};

struct site {
    enum site_kind kind;
    bool described; /* see nmethod_describes() */
    bool follows_call;
    bool returnable; /* a return address can lead here */
    u64 epoch;
    struct blob blob;
    struct nmethod nmethod;
    int frame_count;
    struct frame frames[]; /* innermost first; none for the interpreter */
};

/* NULL where no code is. Valid until the epoch ends or the caches are emptied. */
const struct site *site_at(struct jvm *jvm, u64 pc, bool interrupted);
