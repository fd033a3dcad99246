#include "live/meter.h"

#include <unistd.h>

#include "records/ledger.h"

/* A thread that is past its exit cannot be found, and is waited for this long. */
#define STRAGGLER_WAITS 8
#define STRAGGLER_WAIT_US 500

/* A message of the next interval that came while this one was being closed. */
struct early {
    i32 cpu;
    struct message *message;
};

struct meter {
    struct feed *feed;
    struct ledger *ledger;
    u32 epoch; /* of the interval that the ledger is at */
    i64 cut_ts;
    bool holds_report;
    VEC(struct early) early;
    i64 *idle_ns;
    i64 vanished;
};

static bool is_early(struct meter *meter, u32 epoch, const struct message *message, int cpu)
{
    if ((i32)(epoch - meter->epoch) <= 0)
        return false;
    *vec_add(&meter->early) =
        (struct early){cpu, memcpy(xcalloc(1, message->size), message, message->size)};
    return true;
}

static void unpack_slot(const struct slot_message *message, struct slot *slot)
{
    const u64 *word = message->words;

    memset(slot, 0, sizeof(*slot));
    for (size_t mask = 0; mask < SLOT_MASKS; mask++) {
        for (u64 bits = message->present[mask]; bits; bits &= bits - 1)
            memcpy((u64 *)slot + mask * 64 + __builtin_ctzll(bits), word++, sizeof(u64));
    }
}

static void add_histogram(struct totals *totals, enum histogram_kind kind, const u16 *counts)
{
    for (int first = 0; first < BUCKET_COUNT; first += 4) {
        if (!memcmp(counts + first, &(u64){0}, sizeof(u64)))
            continue;
        for (int bucket = first; bucket < first + 4; bucket++)
            histogram_add(&totals->histograms[kind], bucket, counts[bucket]);
    }
}

static void take_slot(struct meter *meter, const struct slot_message *message, int cpu)
{
    const struct settings *settings = meter->feed->kernel->settings;
    struct slot slot;

    unpack_slot(message, &slot);
    if (is_early(meter, slot.epoch, &message->head, cpu))
        return;

    struct totals *totals =
        ledger_totals(meter->ledger, ledger_life(meter->ledger, slot.life), cpu);
    struct counter counters[MAX_COUNTERS];
    struct totals part = {
        .voluntary = slot.voluntary,
        .involuntary = slot.involuntary,
        .migrations = slot.migrations,
        .wait_max_ns = slot.wait_max_ns,
        .counters = settings->counters ? memcpy(counters, slot.counters, sizeof(counters)) : NULL,
    };

    memcpy(part.ns, slot.ns, sizeof(part.ns));
    totals_add(totals, &part);
    for (int kind = 0; kind < (settings->histograms ? HISTOGRAM_KINDS : 1); kind++)
        add_histogram(totals, kind, slot.histograms[kind]);
}

static struct life *describe(struct meter *meter, const struct thread_message *message,
                             const struct open_stretch *open)
{
    struct life *life = ledger_life(meter->ledger, message->life);
    struct identity who = identity_from(message, &meter->feed->cgroups);

    life_identify(life, &who, message->began_ts);
    life_set_open(life, open->ns, open->cpu);
    return life;
}

/* A thread as it was at the cut. */
static void take_present(void *context, const void *record)
{
    const struct thread_message *message = record;
    struct meter *meter = context;

    if (message->began_ts < meter->cut_ts)
        describe(meter, message, &message->at_cut);
}

/* The end of a life. */
static void take_single(void *context, const struct message *single)
{
    const struct thread_message *message = (const void *)single;
    struct meter *meter = context;

    if (is_early(meter, message->epoch, &message->head, message->cpu))
        take_present(meter, message);
    else
        life_end(describe(meter, message, &message->at_end), message->ts);
}

static void take_message(struct meter *meter, const struct message *message, int cpu)
{
    if (message->type == MESSAGE_SLOT)
        take_slot(meter, (const void *)message, cpu);
    else
        take_single(meter, message);
}

static void take_batch(void *context, const struct batch_header *header, const u8 *bytes,
                       size_t size)
{
    for (size_t at = 0; at < size; at += ((const struct message *)(bytes + at))->size)
        take_message(context, (const void *)(bytes + at), (int)header->cpu);
}

struct meter *meter_new(struct feed *feed, unsigned want)
{
    struct meter *meter = xcalloc(1, sizeof(*meter));

    meter->feed = feed;
    meter->ledger = ledger_new(0, want & WANT_PER_CPU);
    if (want & WANT_IDLE)
        meter->idle_ns = xcalloc(feed->kernel->cpu_limit, sizeof(i64));
    feed->take_single = take_single;
    feed->take_batch = take_batch;
    feed->context = meter;
    return meter;
}

void meter_free(struct meter *meter)
{
    if (!meter)
        return;
    vec_for_each (early, &meter->early)
        free(early->message);
    vec_free(&meter->early);
    ledger_free(meter->ledger);
    free(meter->idle_ns);
    free(meter);
}

/* A visit cannot begin inside a switch hook, so after the first, none there is in the old epoch. */
static void empty_cpu(struct meter *meter, int cpu, i64 dur_ns)
{
    struct kernel *kernel = meter->feed->kernel;

    for (u32 first = 0; kernel->ever_online[cpu] && first <= kernel->settings->slot_mask;
         first += SLOTS_PER_VISIT)
        feed_visit(meter->feed, VISIT_SLOTS, cpu, first);
    if (!meter->idle_ns)
        return;
    if (kernel->online[cpu])
        feed_visit(meter->feed, VISIT_IDLE, cpu, 0);
    meter->idle_ns[cpu] =
        kernel->online[cpu] ? min_i64(kernel->shared->idle_ns, dur_ns) : UNMEASURED;
}

int meter_report(struct meter *meter, struct report *report, i64 *ts)
{
    struct feed *feed = meter->feed;
    struct kernel *kernel = feed->kernel;
    i64 start = meter->cut_ts;

    for (int cpu = 0; kernel->settings->counters && cpu < kernel->cpu_limit; cpu++) {
        if (kernel->online[cpu])
            feed_visit(feed, VISIT_COUNTERS, cpu, 0);
    }
    *ts = meter->cut_ts = kernel_cut(kernel);
    for (int cpu = 0; cpu < kernel->cpu_limit; cpu++)
        empty_cpu(meter, cpu, *ts - start);
    feed_deliver(feed);

    int err = kernel_snapshot(kernel, take_present, meter);

    feed_flush(feed);
    for (int i = 0; i < STRAGGLER_WAITS && ledger_unseen(meter->ledger); i++) {
        usleep(STRAGGLER_WAIT_US);
        feed_flush(feed);
    }
    *report = (struct report){.idle_ns = meter->idle_ns, .cpu_limit = kernel->cpu_limit};
    meter->vanished += ledger_close(meter->ledger, *ts, report);
    meter->holds_report = true;
    return err;
}

void meter_release(struct meter *meter)
{
    if (!meter->holds_report)
        return;
    meter->holds_report = false;
    ledger_release(meter->ledger);
    cgroups_age(&meter->feed->cgroups, meter->cut_ts);
    meter->epoch++;
    for (size_t i = 0; i < meter->early.count; i++) {
        take_message(meter, meter->early.items[i].message, meter->early.items[i].cpu);
        free(meter->early.items[i].message);
    }
    meter->early.count = 0;
}

i64 meter_vanished(const struct meter *meter)
{
    return meter->vanished;
}
