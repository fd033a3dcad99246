/* The USDT probes of HotSpot. */
#include "op.h"

#include <bpf/usdt.bpf.h>

/* The mode of a VM operation that needs a safepoint. */
#define AT_SAFEPOINT 0

INLINE long argument(struct pt_regs *registers, u64 number)
{
    long value = 0;

    bpf_usdt_arg(registers, number, &value);
    return value;
}

/* The cookie is the news. */
SEC("usdt")
int on_safepoint_probe(struct pt_regs *registers)
{
    return op_send_bare(bpf_usdt_cookie(registers));
}

/* hotspot:vmops__begin(name, length, mode) */
SEC("usdt")
int on_vm_operation(struct pt_regs *registers)
{
    struct op_message message = {.ts = clock_now()};

    if (argument(registers, 2) != AT_SAFEPOINT)
        return 0;
    message.news = OP_NEWS_SAFEPOINT_REACHED;
    bpf_probe_read_user_str(message.name, sizeof(message.name), (void *)argument(registers, 0));
    return op_send(&message);
}

/* hotspot:mem__pool__gc__begin and __end(manager, length, pool, length, initial, used, ...) */
SEC("usdt")
int on_pool_probe(struct pt_regs *registers)
{
    struct op_message message = {.ts = clock_now(), .used = argument(registers, 5)};

    message.news = bpf_usdt_cookie(registers);
    bpf_probe_read_user_str(message.name, sizeof(message.name), (void *)argument(registers, 0));
    bpf_probe_read_user_str(message.pool, sizeof(message.pool), (void *)argument(registers, 2));
    return op_send(&message);
}
