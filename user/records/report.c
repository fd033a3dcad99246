#include "records/report.h"

#include "base/alloc.h"

i64 totals_duration(const struct totals *totals)
{
    i64 sum = 0;

    for (int state = 0; state < STATE_COUNT; state++)
        sum += totals->ns[state];
    return sum;
}

struct counter *totals_counters(struct totals *totals)
{
    if (!totals->counters)
        totals->counters = xcalloc(MAX_COUNTERS, sizeof(struct counter));
    return totals->counters;
}

void totals_add(struct totals *sum, const struct totals *part)
{
    for (int state = 0; state < STATE_COUNT; state++)
        sum->ns[state] += part->ns[state];
    sum->voluntary += part->voluntary;
    sum->involuntary += part->involuntary;
    sum->migrations += part->migrations;
    sum->wait_max_ns = max_i64(sum->wait_max_ns, part->wait_max_ns);

    for (int kind = 0; kind < HISTOGRAM_KINDS; kind++)
        histogram_merge(&sum->histograms[kind], part->histograms[kind]);
    for (int i = 0; part->counters && i < MAX_COUNTERS; i++) {
        struct counter *counter = &totals_counters(sum)[i];

        counter->count += part->counters[i].count;
        counter->enabled_ns += part->counters[i].enabled_ns;
        counter->running_ns += part->counters[i].running_ns;
    }
}

void totals_clear(struct totals *totals)
{
    for (int kind = 0; kind < HISTOGRAM_KINDS; kind++)
        free(totals->histograms[kind]);
    free(totals->counters);
    *totals = (struct totals){0};
}

/* The harmonic mean of a bucket's ends is within 11.2% of both. */
static i64 bucket_middle(u32 bucket)
{
    double low = (double)bucket_floor(bucket);
    double high = (double)bucket_floor(bucket + 1) - 1;

    return bucket ? (i64)(2 * low * high / (low + high) + 0.5) : 0;
}

i64 totals_wait_quantile(const struct totals *totals, int permille)
{
    const struct histogram *waits = totals->histograms[HISTOGRAM_WAIT];
    u64 count = histogram_total(waits);
    u64 rank = max_i64((i64)(count * permille + 999) / 1000, 1);

    if (!count)
        return UNMEASURED;
    if (rank >= count)
        return totals->wait_max_ns;
    return min_i64(bucket_middle(histogram_bucket_at(waits, rank)), totals->wait_max_ns);
}

i64 counter_scaled(const struct counter *counter)
{
    if (counter->running_ns >= counter->enabled_ns)
        return counter->count;
    if (counter->running_ns <= 0)
        return UNMEASURED;
    return (i64)((__int128)counter->count * counter->enabled_ns / counter->running_ns);
}
