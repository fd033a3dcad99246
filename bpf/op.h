/* What the probes on user programs share. */
#pragma once

#include <asm/ptrace.h>

#include "core.h"
#include "op_messages.h"
#include "pidns.h"

/* Adds who sent it, and sends it. Global, so that the verifier goes through it only once. */
int op_send(struct op_message *message);

INLINE int op_send_bare(enum op_news news)
{
    return op_send(&(struct op_message){.news = news, .ts = clock_now()});
}

INLINE int op_send_span(u64 cookie)
{
    u8 news = cookie % 2 ? OP_NEWS_SPAN_END : OP_NEWS_SPAN_BEGIN;

    return op_send(&(struct op_message){.news = news, .span = cookie / 2, .ts = clock_now()});
}
