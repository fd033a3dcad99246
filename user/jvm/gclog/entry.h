/* An operation as a log tells of it. */
#pragma once

#include "base/alloc.h"
#include "jvm/gclog/scan.h"
#include "records/op.h"

/* When a line was written, on the clocks that it names. The others are UNMEASURED. */
struct stamp {
    i64 wall_ns;
    i64 uptime_ns;
};

#define NO_STAMP ((struct stamp){UNMEASURED, UNMEASURED})

/* Lines are stamped a little out of order. Uptime that falls by more is another JVM's. */
#define RESTART_NS (250 * MILLISECOND)

/* It holds its own texts, so it may be copied: entry_op() points the operation at them. */
struct log_entry {
    struct op op;
    struct stamp end;
    char name[OP_TEXT_SIZE];
    char cause[OP_TEXT_SIZE];
    char reason[OP_TEXT_SIZE];
};

typedef VEC(struct log_entry) entry_list;

INLINE void entry_init(struct log_entry *entry, enum op_kind kind)
{
    entry->op = op_unmeasured(kind);
    entry->end = NO_STAMP;
    entry->name[0] = entry->cause[0] = entry->reason[0] = '\0';
}

INLINE void entry_text(char text[OP_TEXT_SIZE], struct scan from)
{
    size_t size = scan_size(from) < OP_TEXT_SIZE ? scan_size(from) : OP_TEXT_SIZE - 1;

    memmove(text, from.at, size);
    text[size] = '\0';
}

INLINE struct op *entry_op(struct log_entry *entry)
{
    entry->op.name = entry->name;
    entry->op.cause = *entry->cause ? entry->cause : NULL;
    entry->op.reason = *entry->reason ? entry->reason : NULL;
    return &entry->op;
}
