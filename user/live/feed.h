/* The kernel's messages, unpacked and handed to whichever part of the loader they are for. */
#pragma once

#include "live/cgroups.h"
#include "live/pump.h"

struct feed {
    struct kernel *kernel;
    struct pump *pump;
    struct cgroups cgroups;
    const struct source_config *config; /* for its probes */

    /* The consumer: totals or a timeline. */
    void (*take_single)(void *context, const struct message *message);
    void (*take_batch)(void *context, const struct batch_header *header, const u8 *bytes,
                       size_t size);
    void *context;
};

/* Hands over all that is in the ring. */
void feed_deliver(struct feed *feed);

/* Runs a job on a CPU, making room in the ring for as long as it needs that. */
void feed_visit(struct feed *feed, enum visit job, int cpu, u32 first_slot);

/* Hands over all that the CPUs hold in their batches too. */
void feed_flush(struct feed *feed);
