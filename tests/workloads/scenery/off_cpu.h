/* The part of scenes.c that is spent off the CPU. These take a count in place of MILLISECONDS. */
#pragma once

static long nap_ms = 1;

FRAME void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = nap_ms * 1000000}, NULL);
    RETURN_HERE();
}

FRAME void choose(unsigned bits);

FRAME void zero(unsigned bits) // NOLINT(misc-no-recursion)
{
    choose(bits);
    RETURN_HERE();
}

FRAME void one(unsigned bits) // NOLINT(misc-no-recursion)
{
    choose(bits);
    RETURN_HERE();
}

/* Spells the bits below the highest in calls, the lowest outermost. */
FRAME void choose(unsigned bits) // NOLINT(misc-no-recursion)
{
    if (bits == 1)
        nap();
    else
        (bits & 1 ? one : zero)(bits >> 1);
    RETURN_HERE();
}

#define PATH_THREADS 16

FRAME void *walk_paths(void *first)
{
    for (long path = *(long *)first; path < amount; path += PATH_THREADS)
        choose(1 << 15 | path);
    return NULL;
}

FRAME void block_on_many_paths(void)
{
    pthread_t threads[PATH_THREADS];
    long firsts[PATH_THREADS];

    for (int i = 0; i < PATH_THREADS; i++) {
        firsts[i] = i;
        pthread_create(&threads[i], NULL, walk_paths, &firsts[i]);
    }
    for (int i = 0; i < PATH_THREADS; i++)
        pthread_join(threads[i], NULL);
}

static int there[2];
static int back[2];

FRAME void *echo(void *unused)
{
    char byte;

    prctl(PR_SET_NAME, "echo");
    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
        RETURN_HERE();
    return NULL;
}

FRAME void rally(void)
{
    char byte = 0;

    for (int i = 0; i < 500; i++)
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            exit(1);
}

FRAME void sleep_for_good(void)
{
    puts("ready");
    fflush(stdout);
    pause();
    RETURN_HERE();
}

FRAME void *sleep_in_crowd(void *all_started)
{
    pthread_barrier_wait(all_started);
    pause();
    return NULL;
}

FRAME void gather_crowd(void)
{
    pthread_barrier_t all_started;
    pthread_t thread;

    pthread_barrier_init(&all_started, NULL, amount + 1);
    for (long i = 0; i < amount; i++)
        if (pthread_create(&thread, NULL, sleep_in_crowd, &all_started))
            exit(1);
    pthread_barrier_wait(&all_started);
    sleep_for_good();
    RETURN_HERE();
}

/* Bursts of switches, each followed by a nap on a path of its own. */
FRAME void storm(void)
{
    pthread_t thread;
    cpu_set_t one_cpu;

    CPU_ZERO(&one_cpu);
    CPU_SET(sched_getcpu(), &one_cpu);
    if (sched_setaffinity(0, sizeof(one_cpu), &one_cpu) || pipe(there) || pipe(back))
        exit(1);
    pthread_create(&thread, NULL, echo, NULL);
    for (long burst = 0; burst < amount; burst++) {
        rally();
        choose(1 << 15 | burst);
    }
    rally();
    if (arguments[0] && arguments[1])
        sleep_for_good();
}

/* [NAP_MS=N] storm COUNT DEPTH [stay] */
FRAME void storm_deep(void)
{
    const char *ms = getenv("NAP_MS");

    if (ms)
        nap_ms = strtol(ms, NULL, 10);
    descend(strtol(arguments[0], NULL, 10), storm);
    RETURN_HERE();
}
