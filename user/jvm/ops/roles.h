/* What a JVM's thread does for the collector, told by its name. */
#pragma once

enum role {
    ROLE_PAUSE = 1 << 0,      /* it works while the program is stopped */
    ROLE_CONCURRENT = 1 << 1, /* it works beside the program */
    ROLE_LEADER = 1 << 2,     /* it hands out the work, and does what cannot be shared */
};

/* The thread that runs HotSpot's safepoints. */
#define VM_THREAD "VM Thread"

/* Bits of enum role; 0 for any other thread. */
unsigned role_of(const char *comm);
