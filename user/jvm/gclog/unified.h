/* HotSpot's unified log (-Xlog), of JDK 9 and later, a line at a time. */
#pragma once

#include "jvm/gclog/entry.h"

/* What one line says of an operation that a later line ends. */
struct unified {
    struct stamp last; /* of the last line that had one */
    i64 first_id;      /* the first id on the line that named the collector */
    i64 paused_cycle;  /* of the last pause since a safepoint ended */
    i64 aborted_cycle;
    char cancelled_by[OP_TEXT_SIZE];
    char safepoint[OP_TEXT_SIZE];
    struct {
        i64 cycle;
        struct stamp stamp;
    } begun[2]; /* ZGC's cycles, of which a minor and a major run at once */
};

void unified_init(struct unified *log);

/* Whether a line shows that the file is such a log. */
bool unified_recognises(struct scan line);

/* Whether it is the line in which a JVM that is starting names its collector. */
bool unified_is_greeting(struct scan line);

/* Adds the operation that the line ends, if it ends one. */
void unified_line(struct unified *log, struct scan line, entry_list *entries);
