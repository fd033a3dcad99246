/*
 * Running an entry's instructions, to get the rules at one address. libdw would do this, but it
 * allocates by the numbers of the registers, so that a few crafted bytes cost gigabytes.
 */
#pragma once

#include "stacks/eh_frame.h"
#include "stacks/machine.h"

enum rule_kind {
    RULE_UNCHANGED,
    RULE_UNDEFINED,
    RULE_AT_OFFSET,   /* saved at the CFA plus `offset` */
    RULE_IS_OFFSET,   /* the CFA plus `offset` */
    RULE_IS_REGISTER, /* register `source` plus `offset` */
    RULE_AT_EXPRESSION,
    RULE_IS_EXPRESSION,
};

/* Rules are compared as bytes, so they have no padding. */
struct rule {
    u8 kind;
    u8 source;
    u16 number; /* of the register that it restores */
    u32 size;   /* of the expression */
    const u8 *expression;
    u64 offset;
};

struct rules {
    struct rule cfa;
    struct rule of[MAX_REGISTERS];
};

/* False when the instructions are not valid, or are past a limit. */
bool cfi_rules_at(const struct frame_entry *entry, u64 address, struct rules *rules);
