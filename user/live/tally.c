#include "live/tally.h"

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

struct tally {
    struct feed *feed;
    struct ledger *ledger;
    u32 epoch; /* of the interval that the ledger is at */
    i64 cut_ts;
    bool holds_report;
    VEC(struct early) early;
    i64 *idle_ns;
    i64 vanished;
};

static bool is_early(struct tally *tally, u32 epoch, const struct message *message, int cpu)
{
    if ((i32)(epoch - tally->epoch) <= 0)
        return false;
    *vec_add(&tally->early) =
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

        struct histogram *histogram = totals_histogram(totals, kind);

        for (int bucket = first; bucket < first + 4; bucket++)
            histogram->counts[bucket] += counts[bucket];
    }
}

static void take_slot(struct tally *tally, const struct slot_message *message, int cpu)
{
    const struct settings *settings = tally->feed->kernel->settings;
    struct slot slot;

    unpack_slot(message, &slot);
    if (is_early(tally, slot.epoch, &message->head, cpu))
        return;

    struct totals *totals =
        ledger_totals(tally->ledger, ledger_life(tally->ledger, slot.life), cpu);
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

static struct life *describe(struct tally *tally, const struct thread_message *message,
                             const struct open_stretch *open)
{
    struct life *life = ledger_life(tally->ledger, message->life);
    struct identity who = identity_from(message, &tally->feed->cgroups);

    life_identify(life, &who, message->began_ts);
    life_set_open(life, open->ns, open->cpu);
    return life;
}

/* A thread as it was at the cut. */
static void take_present(void *context, const void *record)
{
    const struct thread_message *message = record;
    struct tally *tally = context;

    if (message->began_ts < tally->cut_ts)
        describe(tally, message, &message->at_cut);
}

/* The end of a life. */
static void take_thread(void *context, const struct thread_message *message)
{
    struct tally *tally = context;

    if (is_early(tally, message->epoch, &message->head, message->cpu))
        take_present(tally, message);
    else
        life_end(describe(tally, message, &message->at_end), message->ts);
}

static void take_message(struct tally *tally, const struct message *message, int cpu)
{
    if (message->type == MESSAGE_SLOT)
        take_slot(tally, (const void *)message, cpu);
    else
        take_thread(tally, (const void *)message);
}

static void take_batch(void *context, const struct batch_header *header, const u8 *bytes,
                       size_t size)
{
    for (size_t at = 0; at < size; at += ((const struct message *)(bytes + at))->size)
        take_message(context, (const void *)(bytes + at), (int)header->cpu);
}

struct tally *tally_new(struct feed *feed, unsigned want)
{
    struct tally *tally = xcalloc(1, sizeof(*tally));

    tally->feed = feed;
    tally->ledger = ledger_new(0, want & WANT_PER_CPU);
    if (want & WANT_IDLE)
        tally->idle_ns = xcalloc(feed->kernel->cpu_limit, sizeof(i64));
    feed->take_thread = take_thread;
    feed->take_batch = take_batch;
    feed->context = tally;
    return tally;
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    vec_for_each (early, &tally->early)
        free(early->message);
    vec_free(&tally->early);
    ledger_free(tally->ledger);
    free(tally->idle_ns);
    free(tally);
}

/* A visit cannot begin inside a switch hook, so after the first, none there is in the old epoch. */
static void empty_cpu(struct tally *tally, int cpu, i64 dur_ns)
{
    struct kernel *kernel = tally->feed->kernel;

    for (u32 first = 0; kernel->ever_online[cpu] && first <= kernel->settings->slot_mask;
         first += SLOTS_PER_VISIT)
        feed_visit(tally->feed, VISIT_SLOTS, cpu, first);
    if (!tally->idle_ns)
        return;
    if (kernel->online[cpu])
        feed_visit(tally->feed, VISIT_IDLE, cpu, 0);
    tally->idle_ns[cpu] =
        kernel->online[cpu] ? min_i64(kernel->shared->idle_ns, dur_ns) : UNMEASURED;
}

int tally_report(struct tally *tally, struct report *report, i64 *ts)
{
    struct feed *feed = tally->feed;
    struct kernel *kernel = feed->kernel;
    i64 start = tally->cut_ts;

    for (int cpu = 0; kernel->settings->counters && cpu < kernel->cpu_limit; cpu++) {
        if (kernel->online[cpu])
            feed_visit(feed, VISIT_COUNTERS, cpu, 0);
    }
    *ts = tally->cut_ts = kernel_cut(kernel);
    for (int cpu = 0; cpu < kernel->cpu_limit; cpu++)
        empty_cpu(tally, cpu, *ts - start);
    feed_deliver(feed);

    int err = kernel_snapshot(kernel, take_present, tally);

    feed_flush(feed);
    for (int i = 0; i < STRAGGLER_WAITS && ledger_unseen(tally->ledger); i++) {
        usleep(STRAGGLER_WAIT_US);
        feed_flush(feed);
    }
    *report = (struct report){.idle_ns = tally->idle_ns, .cpu_limit = kernel->cpu_limit};
    tally->vanished += ledger_close(tally->ledger, *ts, report);
    tally->holds_report = true;
    return err;
}

void tally_release(struct tally *tally)
{
    if (!tally->holds_report)
        return;
    tally->holds_report = false;
    ledger_release(tally->ledger);
    cgroups_age(&tally->feed->cgroups, tally->cut_ts);
    tally->epoch++;
    for (size_t i = 0; i < tally->early.count; i++) {
        take_message(tally, tally->early.items[i].message, tally->early.items[i].cpu);
        free(tally->early.items[i].message);
    }
    tally->early.count = 0;
}

i64 tally_vanished(const struct tally *tally)
{
    return tally->vanished;
}
