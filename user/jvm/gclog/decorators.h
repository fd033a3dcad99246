/* The bracketed fields at the front of a line of HotSpot's unified log. */
#pragma once

#include "jvm/gclog/entry.h"

struct decorators {
    struct stamp stamp;
    i64 ids[2];   /* pid and tid, or either alone in the first; else UNMEASURED */
    bool detail;  /* the level is debug or trace */
    bool hotspot; /* they have a spelling that other programs' logs do not */
};

/* The message of a line. What a container runtime or a journal put in front is passed over too. */
struct scan decorators_skip(struct scan line);

/* `line` may end with its decorators. */
struct decorators decorators_parse(struct scan line);
