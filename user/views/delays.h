/* Who delayed whom, summed over all waits. Threads of one name in programs of one name are one. */
#pragma once

#include "records/thread.h"

/* Past these, the rest is summed under PARTY_OTHERS. */
#define MAX_PARTIES 100000
#define MAX_DELAYS 200000

enum {
    PARTY_OTHERS,
    PARTY_QUOTA, /* a cgroup's CPU quota, as a cause */
    PARTY_THREADS,
};

struct party {
    u32 number;
    char comm[COMM_SIZE];
    char process[COMM_SIZE];
    i32 pid; /* NO_ID unless all its threads have the same */
    i32 tid; /* likewise */
};

struct delay {
    const struct party *by;
    const struct party *whom;
    i64 ns;
    i64 waits;
    i64 max_ns;     /* in one wait */
    bool estimated; /* in part from samples of waits */
};

struct delays;

struct delays *delays_new(void);
void delays_free(struct delays *delays);

/* The number of a thread's party. */
u32 delays_join(struct delays *delays, const struct identity *who);

/* Begins a wait of `whom`, to which delays_add() adds the time that each party took. */
void delays_begin(struct delays *delays, u32 whom);
void delays_add(struct delays *delays, u32 by, i64 ns, bool estimated);

/* The longest first. The array is valid until delays_free(). */
const struct delay *const *delays_ranked(struct delays *delays, size_t *count);
