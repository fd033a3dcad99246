/*
 * spans COUNT [wait] [fork] [load]: runs COUNT jobs, each between two USDT probes, in which nap()
 * sleeps and descend() calls itself. Each job prints the readings of its own clock just outside and
 * just inside the probes. With "wait" it prints "ready" and starts on a line of input. With "fork"
 * a child does the jobs, and with "load" libspans.so does, where nap() is doze().
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1 // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <sys/sdt.h>

#ifdef LIBRARY
#define nap doze
#endif

#define PROBED __attribute__((noinline, used))

#define SEMAPHORE __attribute__((section(".probes"), visibility("hidden"))) volatile unsigned short

SEMAPHORE demo_job__begin_semaphore;
SEMAPHORE demo_job__end_semaphore;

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

void run_jobs(long count)
{
    while (count-- > 0) {
        long long before = now_ns();

        if (demo_job__begin_semaphore)
            DTRACE_PROBE(demo, job__begin);

        long long began = now_ns();

        nap();
        descend();

        long long ended = now_ns();

        DTRACE_PROBE(demo, job__end);
        printf("{\"before\":%lld,\"began\":%lld,\"ended\":%lld,\"after\":%lld}\n", before, began,
               ended, now_ns());
    }
}

#ifndef LIBRARY
int main(int argc, char **argv)
{
    void (*run)(long) = run_jobs;

    for (int i = 2; i < argc; i++) {
        if (!strcmp(argv[i], "wait")) {
            puts("ready");
            fflush(stdout);
            getchar();
        } else if (!strcmp(argv[i], "load")) {
            run = (void (*)(long))dlsym(dlopen("libspans.so", RTLD_NOW), "run_jobs");
        } else if (fork()) {
            return wait(NULL) < 0;
        }
    }
    run(argc > 1 ? strtol(argv[1], NULL, 10) : 1);
    return 0;
}
#endif
