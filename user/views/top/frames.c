#include "views/top/frames.h"

#include <stdio.h>
#include <string.h>

struct shared_identity {
    struct identity who;
    size_t users;
    i64 last_frame;
    char cgroup[];
};

struct packed_usage {
    struct shared_identity *identity;
    i32 cpu;
    u32 totals; /* an index; 0 for the many threads that slept through the interval */
};

struct packed_totals {
    struct totals totals; /* with no histogram */
    u32 first_bucket;
    u32 bucket_count;
};

/* An entry of frame->buckets holds a count above the number of its bucket. */
#define BUCKET_BITS 8
_Static_assert(BUCKET_COUNT <= 1 << BUCKET_BITS, "a bucket's number must fit");

static const char *cgroup_of(const struct identity *who)
{
    return who->cgroup ? who->cgroup : "";
}

static size_t identity_size(const struct identity *who)
{
    return sizeof(struct shared_identity) + strlen(cgroup_of(who)) + 1;
}

static bool same_identity(const struct identity *a, const struct identity *b)
{
    return a->pid == b->pid && a->tid == b->tid && !strcmp(a->comm, b->comm) &&
           !strcmp(a->process, b->process) && !strcmp(cgroup_of(a), cgroup_of(b));
}

static struct shared_identity *share(struct frames *frames, struct frame *frame,
                                     const struct identity *who)
{
    struct shared_identity *shared = map_get(&frames->identities, who->id);

    frame->threads += !shared || shared->last_frame != frame->number;
    if (!shared || !same_identity(&shared->who, who)) {
        shared = xcalloc(1, identity_size(who));
        shared->who = *who;
        if (who->cgroup)
            shared->who.cgroup = memcpy(shared->cgroup, who->cgroup, strlen(who->cgroup));
        map_put(&frames->identities, who->id, shared);
        frames->bytes += identity_size(who);
    }
    shared->last_frame = frame->number;
    shared->users++;
    return shared;
}

static void unshare_identity(struct frames *frames, struct shared_identity *shared)
{
    if (--shared->users)
        return;
    if (map_get(&frames->identities, shared->who.id) == shared)
        map_remove(&frames->identities, shared->who.id);
    frames->bytes -= identity_size(&shared->who);
    free(shared);
}

static u32 pack_totals(struct frame *frame, const struct totals *totals)
{
    const struct histogram *waits = totals->histograms[HISTOGRAM_WAIT];
    struct packed_totals packed = {.totals = *totals, .first_bucket = frame->buckets.count};

    if (frame->totals.count && totals->ns[STATE_SLEEP] == frame->dur_ns && !waits &&
        totals_duration(totals) == frame->dur_ns && !totals->voluntary && !totals->involuntary &&
        !totals->migrations)
        return 0;
    memset(packed.totals.histograms, 0, sizeof(packed.totals.histograms));
    packed.totals.counters = NULL;
    for (u32 bucket = 0; waits && bucket < BUCKET_COUNT; bucket++) {
        if (histogram_count(waits, bucket))
            *vec_add(&frame->buckets) = histogram_count(waits, bucket) << BUCKET_BITS | bucket;
    }
    packed.bucket_count = frame->buckets.count - packed.first_bucket;
    *vec_add(&frame->totals) = packed;
    return frame->totals.count - 1;
}

static void add_states(i64 sum[STATE_COUNT], const struct totals *totals)
{
    for (int state = 0; state < STATE_COUNT; state++)
        sum[state] += totals->ns[state];
}

#define VEC_BYTES(vec) ((vec).capacity * sizeof(*(vec).items))

static size_t frame_size(const struct frame *frame)
{
    return sizeof(*frame) + VEC_BYTES(frame->cpus) + VEC_BYTES(frame->usages) +
           VEC_BYTES(frame->totals) + VEC_BYTES(frame->buckets);
}

void frames_add(struct frames *frames, const struct report *report, i64 ts)
{
    struct frame *frame = xcalloc(1, sizeof(*frame));

    *frame = (struct frame){.number = ++frames->added, .ts = ts, .dur_ns = report->dur_ns};
    for (size_t cpu = 0; report->idle_ns && cpu < report->cpu_limit; cpu++)
        *vec_add(&frame->cpus) = (struct cpu_load){.idle_ns = report->idle_ns[cpu]};
    pack_totals(frame, &(struct totals){.ns[STATE_SLEEP] = report->dur_ns});
    vec_reserve(&frame->usages, report->count);
    for (size_t i = 0; i < report->count; i++) {
        const struct usage *usage = &report->usages[i];

        *vec_add(&frame->usages) = (struct packed_usage){
            share(frames, frame, usage->who), usage->cpu, pack_totals(frame, usage->totals)};
        add_states(frame->ns, usage->totals);
        if ((size_t)usage->cpu < frame->cpus.count)
            add_states(frame->cpus.items[usage->cpu].ns, usage->totals);
    }
    frames->bytes += frame_size(frame);
    *vec_add(&frames->list) = frame;
}

static void frame_free(struct frames *frames, struct frame *frame)
{
    frames->bytes -= frame_size(frame);
    vec_for_each (usage, &frame->usages)
        unshare_identity(frames, usage->identity);
    vec_free(&frame->cpus);
    vec_free(&frame->usages);
    vec_free(&frame->totals);
    vec_free(&frame->buckets);
    free(frame);
}

void frames_trim(struct frames *frames, size_t count, size_t bytes, const struct frame *spared)
{
    struct frame **list = frames->list.items;
    /* Room is made for many frames at once, since all that stay have to be moved. */
    size_t goal = frames->bytes > bytes ? bytes - bytes / 16 : bytes;
    size_t total = frames->list.count;
    size_t kept = 0;
    size_t at = 0;

    for (; at + 1 < total && (frames->list.count > count || frames->bytes > goal); at++) {
        if (list[at] == spared) {
            list[kept++] = list[at];
            continue;
        }
        frame_free(frames, list[at]);
        frames->list.count--;
    }
    if (kept < at)
        memmove(list + kept, list + at, (total - at) * sizeof(void *));
}

void frames_free(struct frames *frames)
{
    vec_for_each (frame, &frames->list)
        frame_free(frames, *frame);
    vec_free(&frames->list);
    map_free(&frames->identities, NULL);
}

size_t frames_index(const struct frames *frames, const struct frame *frame)
{
    size_t index = frames->list.count - 1;

    while (index && frames->list.items[index] != frame)
        index--;
    return index;
}

void mark_set(struct mark *mark, enum key key, const struct row *row)
{
    mark->key = key;
    mark->who = *row->who;
    mark->who.cgroup = NULL;
    mark->cpu = row->cpu;
    snprintf(mark->cgroup, sizeof(mark->cgroup), "%s", cgroup_of(row->who));
}

bool mark_matches(const struct mark *mark, const struct identity *who, i32 cpu)
{
    switch (mark->key) {
    case KEY_THREAD:
        return who->id == mark->who.id;
    case KEY_PROCESS:
        return who->pid == mark->who.pid;
    case KEY_COMM:
        return !strcmp(who->comm, mark->who.comm);
    case KEY_CGROUP:
        return !strcmp(cgroup_of(who), mark->cgroup);
    case KEY_CPU:
        return cpu == mark->cpu;
    default:
        return true;
    }
}

static const struct totals *unpack_totals(const struct frame *frame, u32 index,
                                          struct unpacked *into)
{
    const struct packed_totals *packed = &frame->totals.items[index];
    struct totals *totals;

    if (!packed->bucket_count)
        return &packed->totals;
    totals = vec_add(&into->totals);
    *totals = packed->totals;
    for (u32 i = 0; i < packed->bucket_count; i++) {
        u64 entry = frame->buckets.items[packed->first_bucket + i];

        histogram_add(&totals->histograms[HISTOGRAM_WAIT], entry % (1 << BUCKET_BITS),
                      entry >> BUCKET_BITS);
    }
    return totals;
}

void frame_unpack(const struct frame *frame, const struct mark *scope, struct unpacked *into)
{
    unpacked_free(into);
    /* In full now, so that the usages can point into it. */
    vec_reserve(&into->totals, frame->totals.count);
    vec_for_each (usage, &frame->usages) {
        if (mark_matches(scope, &usage->identity->who, usage->cpu))
            *vec_add(&into->usages) = (struct usage){&usage->identity->who, usage->cpu,
                                                     unpack_totals(frame, usage->totals, into)};
    }
    vec_for_each (cpu, &frame->cpus)
        *vec_add(&into->idle_ns) = cpu->idle_ns;
    into->report = (struct report){frame->dur_ns, into->usages.items, into->usages.count,
                                   into->idle_ns.items, into->idle_ns.count};
}

void unpacked_free(struct unpacked *unpacked)
{
    vec_for_each (totals, &unpacked->totals)
        totals_clear(totals);
    vec_free(&unpacked->totals);
    vec_free(&unpacked->usages);
    vec_free(&unpacked->idle_ns);
}

void frame_sum(const struct frame *frame, const struct mark *scope, i64 ns[STATE_COUNT])
{
    memset(ns, 0, STATE_COUNT * sizeof(*ns));
    vec_for_each (usage, &frame->usages) {
        if (mark_matches(scope, &usage->identity->who, usage->cpu))
            add_states(ns, &frame->totals.items[usage->totals].totals);
    }
}
