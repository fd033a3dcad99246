/* Probes on the functions of HotSpot, and on the points of spans. */
#include "op.h"

/* In HotSpot's MemoryManager, after the table of methods, ten pools and their count. */
#define MANAGER_NAME_OFFSET 96

/* The JVM's clock is ours, unless it has a time namespace of its own. */
#define SAME_CLOCK_NS (2 * SECOND)

u64 op_losses;

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MAX_JVM_LAYOUTS);
    __type(key, u32);
    __type(value, struct jvm_layout);
} jvm_layouts SEC(".maps");

/* The probes are put only on selected processes. A pause counts whichever thread runs it. */
__noinline int op_send(struct op_message *message)
{
    struct task_struct *task = bpf_get_current_task_btf();

    if (!message)
        return 0;

    bool span = message->news <= OP_NEWS_SPAN_END;

    message->head.type = MESSAGE_OPS;
    message->losses = op_losses;
    message->pid = visible_pid(task);
    message->tid = visible_tid(task);
    message->thread = selected_id(task);
    if (span && !message->thread)
        return 0;
    if (!(span ? message_send(message, SPAN_MESSAGE_SIZE)
               : message_send(message, sizeof(*message))))
        __sync_fetch_and_add(&op_losses, 1);
    return 0;
}

INLINE i64 user_word(u64 address)
{
    i64 word = 0;

    bpf_probe_read_user(&word, sizeof(word), (void *)address);
    return word;
}

/* One trap, after the threads are running again, gives the same figures as the JVM's own log. */
SEC("uprobe")
int on_safepoint(struct pt_regs *registers)
{
    u64 cookie = bpf_get_attach_cookie(registers);
    const struct jvm_layout *layout = bpf_map_lookup_elem(&jvm_layouts, &(u32){cookie});
    struct op_message message = {.ts = clock_now()};
    u64 here = PT_REGS_IP(registers);
    u32 type = 0;

    if (!layout)
        return 0;
    message.news = OP_NEWS_SAFEPOINT;

    i64 begin = user_word(here + layout->offsets[JVM_BEGIN_NS]);
    i64 end = user_word(here + layout->offsets[JVM_END_NS]);

    message.dur_ns = end - begin;
    message.reach_ns = user_word(here + layout->offsets[JVM_REACHED_NS]) - begin;
    if ((u64)(message.ts - end) < SAME_CLOCK_NS)
        message.ts = end;
    if (cookie & COOKIE_FROM_BIRTH)
        message.missed = user_word(here + layout->offsets[JVM_COUNT]) - 1;
    bpf_probe_read_user(&type, sizeof(type), (void *)(here + layout->offsets[JVM_TYPE]));
    if (type < layout->types)
        bpf_probe_read_user_str(message.name, sizeof(message.name),
                                (void *)user_word(here + layout->offsets[JVM_NAMES] + type * 8ULL));
    return op_send(&message);
}

/* The cookie is the news. */
SEC("uprobe")
int on_safepoint_edge(struct pt_regs *registers)
{
    return op_send_bare(bpf_get_attach_cookie(registers));
}

/* GCMemoryManager::gc_begin() and gc_end(), when they would have fired the probes of the pools. */
SEC("uprobe")
int on_collection_edge(struct pt_regs *registers)
{
    enum op_news news = bpf_get_attach_cookie(registers);
    struct op_message message = {.ts = clock_now(), .used = UNMEASURED};
    u64 second = PT_REGS_PARM2(registers);
    u64 third = PT_REGS_PARM3(registers);

    PIN(second);
    PIN(third);
    if (!(u8)(news == OP_NEWS_POOL_BEGIN ? third : second))
        return 0;
    message.news = news;
    bpf_probe_read_user_str(message.name, sizeof(message.name),
                            (void *)user_word(PT_REGS_PARM1(registers) + MANAGER_NAME_OFFSET));
    return op_send(&message);
}

INLINE int send_span(struct pt_regs *registers)
{
    u64 cookie = bpf_get_attach_cookie(registers);
    u8 news = cookie % 2 ? OP_NEWS_SPAN_END : OP_NEWS_SPAN_BEGIN;

    return op_send(&(struct op_message){.news = news, .span = cookie / 2, .ts = clock_now()});
}

SEC("uprobe")
int on_span(struct pt_regs *registers)
{
    return send_span(registers);
}

/* A program serves one kind of link: see user/jvm/ops/quick_link.h. */
SEC("uprobe")
int on_span_quick(struct pt_regs *registers)
{
    return send_span(registers);
}
