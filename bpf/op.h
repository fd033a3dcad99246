/* What the probes on user programs share. */
#pragma once

#include <asm/ptrace.h>

#include "core.h"
#include "op_messages.h"
#include "pidns.h"

extern u64 op_losses;

/* The probes are put only on selected processes, so no thread is turned away here. */
INLINE void op_begin(struct op_message *message, enum op_news news)
{
    struct task_struct *task = bpf_get_current_task_btf();

    message->head.type = MESSAGE_OPS;
    message->news = news;
    message->ts = clock_now();
    message->thread = selected_id(task);
    message->pid = visible_pid(task);
    message->tid = visible_tid(task);
}

INLINE int op_send(struct op_message *message, u64 size)
{
    message->losses = op_losses;
    if (!message_send(message, size))
        __sync_fetch_and_add(&op_losses, 1);
    return 0;
}

INLINE int op_send_bare(enum op_news news)
{
    struct op_message message = {};

    op_begin(&message, news);
    return op_send(&message, sizeof(message));
}

INLINE int op_send_span(u64 cookie)
{
    struct op_message message = {.span = cookie / 2};

    op_begin(&message, cookie % 2 ? OP_NEWS_SPAN_END : OP_NEWS_SPAN_BEGIN);
    return message.thread ? op_send(&message, SPAN_MESSAGE_SIZE) : 0;
}
