/*
 * The thread that empties the kernel's ring of stacks into the resolver, and reads the mappings of
 * each sampled process while that still lives.
 */
#pragma once

#include "stacks/resolver.h"

struct bpf_link;
struct intake;

/*
 * `sweep` is the iterator over sleeping threads, or NULL; it has run once when this returns.
 * `unhurried` says that it does no harm to hold the timeline back. Returns NULL, with a message, on
 * failure.
 */
struct intake *intake_start(struct resolver *resolver, int ring_fd, struct bpf_link *sweep,
                            volatile bool *sweep_wanted, bool unhurried);

/* Asks for the stacks of the threads that have entered the selection asleep. */
void intake_sweep(struct intake *intake);

/* Sweeps and empties the ring a last time, and frees the intake. Accepts NULL. */
void intake_stop(struct intake *intake);
