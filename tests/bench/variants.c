/*
 * variants empty: attaches a switch hook that does nothing, until it is killed.
 * variants MS: times the alternatives in variants.bpf.c for that long, and prints a line of JSON.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "variants.h"
#include "variants.skel.h"

static const char *const names[VARIANT_COUNT] = {"nothing", "plain", "reversed", "per_cpu",
                                                 "atomic"};

static struct timings read_timings(const struct variants_bpf *bpf)
{
    int cpus = libbpf_num_possible_cpus();
    struct timings sum = {0}, *parts = calloc(cpus, sizeof(*parts));

    if (!parts || bpf_map__lookup_elem(bpf->maps.timings, &(u32){0}, sizeof(u32), parts,
                                       cpus * sizeof(*parts), 0))
        err(1, "cannot read the timings");
    for (int cpu = 0; cpu < cpus; cpu++) {
        for (int i = 0; i < VARIANT_COUNT; i++) {
            sum.ns[i] += parts[cpu].ns[i];
            sum.samples[i] += parts[cpu].samples[i];
        }
        sum.switches += parts[cpu].switches;
        sum.forks += parts[cpu].forks;
    }
    free(parts);
    return sum;
}

int main(int argc, char **argv)
{
    bool empty = argc == 2 && strcmp(argv[1], "empty") == 0;
    struct variants_bpf *bpf = variants_bpf__open();
    struct bpf_program *program;

    if (argc != 2 || !bpf)
        errx(2, "usage: variants empty|MS");
    bpf_object__for_each_program (program, bpf->obj) {
        bpf_program__set_autoload(program, (program == bpf->progs.empty) == empty);
    }
    if (variants_bpf__load(bpf) || variants_bpf__attach(bpf))
        err(1, "cannot attach");
    if (empty)
        return pause();

    long ms = strtol(argv[1], NULL, 10);

    usleep(ms * 1000);
    variants_bpf__detach(bpf);

    struct timings sum = read_timings(bpf);

    printf("{\"switches\":%llu,\"forks\":%llu", sum.switches * 1000 / ms, sum.forks * 1000 / ms);
    for (int i = 0; i < VARIANT_COUNT; i++)
        printf(",\"%s\":%.2f", names[i], (double)sum.ns[i] / sum.samples[i]);
    puts("}");
    variants_bpf__destroy(bpf);
    return 0;
}
