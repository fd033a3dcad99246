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
