/*
 * The BPF object: opening, loading and attaching it, and the programs that the loader runs itself.
 */
#pragma once

#include "messages.h"
#include "records/source.h"

#include "tidemark.skel.h"

struct kernel {
    struct tidemark_bpf *bpf;
    struct settings *settings; /* writable until kernel_load() */
    volatile struct clocks *clocks;
    volatile struct shared *shared;
    int cpu_limit;
    bool *online;      /* as of the last kernel_count_cpus() */
    bool *ever_online; /* only these can hold counts */
    u32 rules_made;
    struct bpf_link *review;
    struct bpf_link *snapshot;
    VEC(struct bpf_link *) hooks;
};

/* Opens the object and sets it up for what `config` wants. The selection is set up apart. */
int kernel_open(struct kernel **opened, const struct source_config *config);
int kernel_load(struct kernel *kernel);
int kernel_attach(struct kernel *kernel);

/* Detaches the hooks, and leaves what they wrote. */
void kernel_detach(struct kernel *kernel);
void kernel_close(struct kernel *kernel);

/* Looks again at which CPUs are online, and returns their number. */
int kernel_count_cpus(struct kernel *kernel);

/* Measures the kernel's clocks against ours again. They drift apart by up to 0.05%. */
void kernel_anchor(struct kernel *kernel);

/* Begins a new epoch, and returns the time at which the old one ended. */
i64 kernel_cut(struct kernel *kernel);

/* Runs a job on a CPU. False when it must be run again with room in the ring. */
bool kernel_visit(struct kernel *kernel, enum visit job, int cpu, u32 first_slot);

/* Decides the selection of every thread again. Any thread may call it. */
int kernel_review(struct kernel *kernel);

/* Hands `each` a struct thread_message for every thread that was alive at the last cut. */
int kernel_snapshot(struct kernel *kernel, void (*each)(void *context, const void *message),
                    void *context);

/* The calls of our hooks that the kernel has skipped, because one was already running. */
i64 kernel_missed_hooks(const struct kernel *kernel);
