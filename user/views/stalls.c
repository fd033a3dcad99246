#include "views/stalls/finder.h"

struct stalls *stalls_new(const struct run *run, const struct threads *threads, size_t limit,
                          bool all_sleeps)
{
    struct stalls *stalls = xcalloc(1, sizeof(*stalls));

    stalls->run = run;
    stalls->threads = threads;
    stalls->all_sleeps = all_sleeps;
    stalls->cpus = run->cpu_limit;
    stalls->histories = xcalloc(stalls->cpus, sizeof(struct history));
    for (int cpu = 0; cpu < run->cpus && cpu < stalls->cpus; cpu++)
        stalls->histories[cpu].online = true;
    stalls->delays = delays_new();
    stalls->worst = worst_new(limit);
    return stalls;
}

void stalls_free(struct stalls *stalls)
{
    if (!stalls)
        return;
    for (int cpu = 0; cpu < stalls->cpus; cpu++)
        free(stalls->histories[cpu].ring);
    vec_for_each (track, &stalls->tracks)
        vec_free(&track->blame.shares);
    vec_free(&stalls->tracks);
    vec_free(&stalls->blamer.places);
    vec_free(&stalls->blame.shares);
    delays_free(stalls->delays);
    worst_free(stalls->worst);
    free(stalls->histories);
    free(stalls);
}

const struct stall *stalls_worst(struct stalls *stalls, size_t *count)
{
    return worst_list(stalls->worst, count);
}

struct delays *stalls_delays(struct stalls *stalls)
{
    return stalls->delays;
}
