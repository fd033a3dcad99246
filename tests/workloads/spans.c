/*
 * spans COUNT [wait]: runs COUNT jobs, each between two USDT probes, in which nap() sleeps and
 * descend() calls itself. Each job prints the readings of its own clock just outside and just
 * inside the probes. With "wait" it prints "ready" and starts on a line of input.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>
#include <time.h>

#define PROBED __attribute__((noinline, used))

static volatile int depth;

static long long now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

PROBED static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

PROBED static void descend(void)
{
    if (++depth < 3)
        descend();
    depth--;
}

int main(int argc, char **argv)
{
    if (argc > 2) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1; left > 0; left--) {
        long long before = now_ns();

        DTRACE_PROBE(demo, job__begin);

        long long began = now_ns();

        nap();
        descend();

        long long ended = now_ns();

        DTRACE_PROBE(demo, job__end);
        printf("{\"before\":%lld,\"began\":%lld,\"ended\":%lld,\"after\":%lld}\n", before, began,
               ended, now_ns());
    }
    return 0;
}
