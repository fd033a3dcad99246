/*
 * Two threads pass a byte through pipes. For each line of input, a number of milliseconds, it does
 * so for that long and prints the nanoseconds per context switch. Pin it to one CPU.
 *
 * The figure is the median of short batches, which a hypervisor's pauses do not move.
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    LAPS = 500,
    MAX_BATCHES = 1 << 16
};

static int there[2], back[2];

static double now_ns(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static long switches(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void *echo(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
        ;
    return NULL;
}

static double batch(void)
{
    long before = switches();
    double start = now_ns();
    char byte = 0;

    for (int i = 0; i < LAPS; i++)
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            err(1, "pipe");
    return (now_ns() - start) / (switches() - before);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void)
{
    static double costs[MAX_BATCHES];
    pthread_t thread;

    if (pipe(there) || pipe(back) || pthread_create(&thread, NULL, echo, NULL))
        err(1, "cannot start");
    for (char line[32]; fgets(line, sizeof(line), stdin);) {
        double end = now_ns() + strtod(line, NULL) * 1e6;
        size_t count = 0;

        do
            costs[count++] = batch();
        while (count < MAX_BATCHES && now_ns() < end);
        qsort(costs, count, sizeof(*costs), compare);
        dprintf(STDOUT_FILENO, "%.1f\n", costs[count / 2]);
    }
    return 0;
}
