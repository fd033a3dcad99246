#include "live/feed.h"

#include "live/probe.h"

static void dispatch(void *context, const struct message *message, size_t size)
{
    struct feed *feed = context;

    if (message->type == MESSAGE_BATCH) {
        const struct batch_header *header = (const void *)message;

        /* Not header->used: an interrupt may have added to it while it was being sent. */
        feed->take_batch(feed->context, header, (const u8 *)(header + 1) + header->sent,
                         size - sizeof(*header) - header->sent);
    } else if (message->type == MESSAGE_THREAD || message->type == MESSAGE_SWITCH) {
        feed->take_single(feed->context, message);
    } else if (message->type == MESSAGE_CGROUP) {
        cgroups_take(&feed->cgroups, (const void *)message);
    } else {
        vec_for_each (probe, &feed->config->probes) {
            if ((*probe)->messages >> message->type & 1)
                (*probe)->message(*probe, message, size);
        }
    }
}

void feed_deliver(struct feed *feed)
{
    pump_deliver(feed->pump, dispatch, feed);
}

void feed_visit(struct feed *feed, enum visit job, int cpu, u32 first_slot)
{
    while (!kernel_visit(feed->kernel, job, cpu, first_slot))
        feed_deliver(feed);
}

void feed_flush(struct feed *feed)
{
    struct kernel *kernel = feed->kernel;

    for (int cpu = 0; cpu < kernel->cpu_limit; cpu++) {
        if (kernel->ever_online[cpu])
            feed_visit(feed, VISIT_BATCH, cpu, 0);
    }
    feed_deliver(feed);
}
