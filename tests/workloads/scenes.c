/*
 * scenes NAME MILLISECONDS [ARGUMENT...]: spends that much CPU time under a call chain that is
 * known. Built with -O2 and no frame pointers. The scenes are listed at the end.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define FRAME __attribute__((noipa)) static
#else
#define FRAME __attribute__((noinline)) static
#endif

/* After a call, this keeps it from becoming a jump. */
#define RETURN_HERE() __asm__ volatile("" ::: "memory")

#ifndef SPIN
#define SPIN spin
#endif

static long amount;
static char **arguments;

static long long clock_us(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static long long cpu_ms(void)
{
    return clock_us(CLOCK_THREAD_CPUTIME_ID) / 1000;
}

#define FOR_CPU_MS(ms) for (long long end = cpu_ms() + (ms); cpu_ms() < end;)

FRAME void SPIN(void)
{
    FOR_CPU_MS(amount)
    {
        for (int i = 0; i < 1000000; i++)
            RETURN_HERE();
    }
}

FRAME int compare_slowly(const void *left, const void *right)
{
    SPIN();
    return *(const int *)left - *(const int *)right;
}

FRAME void sort_numbers(void)
{
    int numbers[] = {2, 1};

    qsort(numbers, 2, sizeof(int), compare_slowly);
    RETURN_HERE();
}

/* 208 bytes a frame. */
FRAME void descend(long depth, void (*bottom)(void)) // NOLINT(misc-no-recursion)
{
    volatile char room[192];

    room[0] = 0;
    if (depth > 1)
        descend(depth - 1, bottom);
    else
        bottom();
    room[1] = room[0];
}

FRAME void go_deep(void)
{
    descend(strtol(arguments[0], NULL, 10), SPIN);
    RETURN_HERE();
}

/* A chain of multiplications, about a millisecond a round, whose speed the caches do not affect. */
FRAME void compute(void)
{
    unsigned long value = 1;

    for (long i = 0; i < amount * 750000; i++) {
        value = value * value + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

FRAME void work_deep(void)
{
    descend(strtol(arguments[0], NULL, 10), compute);
    RETURN_HERE();
}

/* For each line of input, does the work and writes how many rounds it did in a second. */
FRAME void serve_work(void)
{
    while (getchar() != EOF) {
        long long began = clock_us(CLOCK_MONOTONIC);

        work_deep();
        printf("%.3f\n", 1e6 * (double)amount / (double)(clock_us(CLOCK_MONOTONIC) - began));
        fflush(stdout);
    }
}

FRAME void *start_deep(void *unused)
{
    go_deep();
    return NULL;
}

FRAME void go_deep_in_thread(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, start_deep, NULL);
    pthread_join(thread, NULL);
}

FRAME void on_signal(int number)
{
    SPIN();
    RETURN_HERE();
}

FRAME void take_signal(void)
{
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    RETURN_HERE();
}

FRAME void take_signal_aside(void)
{
    static char stack[64 << 10];

    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    RETURN_HERE();
}

FRAME void read_clock(void)
{
    FOR_CPU_MS(amount)
    {
        for (int i = 0; i < 10000; i++)
            clock_us(CLOCK_MONOTONIC);
    }
}

FRAME void call_library(void)
{
    FOR_CPU_MS(amount)
    {
        for (int i = 0; i < 100000; i++) {
            (void)pthread_getspecific(0);
            RETURN_HERE();
        }
    }
}

FRAME void enter_kernel(void)
{
    static char buffer[1 << 20];
    FILE *zeros = fopen("/dev/zero", "re");

    FOR_CPU_MS(amount)
    {
        if (!zeros || read(fileno(zeros), buffer, sizeof(buffer)) < 0)
            exit(1);
    }
    fclose(zeros);
}

FRAME void leave_pages_untouched(void)
{
    char room[128 << 10];

    __asm__ volatile("" : : "r"(room));
    SPIN();
    RETURN_HERE();
}

static inline __attribute__((always_inline)) void inlined_inner(void)
{
    SPIN(); /* the line of inlined_inner */
    RETURN_HERE();
}

FRAME void hold_inlined(void)
{
    inlined_inner(); /* the line of hold_inlined */
    RETURN_HERE();
}

FRAME void in_coroutine(void)
{
    SPIN();
    RETURN_HERE();
}

FRAME void run_coroutine(void)
{
    static char stack[64 << 10];
    ucontext_t home;
    ucontext_t away;

    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    away.uc_link = &home;
    makecontext(&away, in_coroutine, 0);
    swapcontext(&home, &away);
}

/* Returns the library, still loaded. */
FRAME void *run_plugin(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*const *entry)(void (*)(void)) = library ? dlsym(library, "entry") : NULL;

    if (!entry)
        exit(1);
    (*entry)(SPIN);
    return library;
}

/* Each library in turn, which puts them at the same address. */
FRAME void load_plugins(void)
{
    for (char **path = arguments; *path; path++)
        dlclose(run_plugin(*path));
}

/* The first library in this process, and in its place the second in a child. */
FRAME void swap_in_child(void)
{
    void *library = run_plugin(arguments[0]);

    if (!fork()) {
        dlclose(library);
        run_plugin(arguments[1]);
        _exit(0);
    }
    wait(NULL);
}

FRAME void live_briefly(void)
{
    for (long long end = clock_us(CLOCK_MONOTONIC) + 100; clock_us(CLOCK_MONOTONIC) < end;)
        RETURN_HERE();
    _exit(0);
}

/* The amount is of children, which each live 0.1 ms. */
FRAME void fork_often(void)
{
    for (long i = 0; i < amount; i++) {
        if (!fork())
            live_briefly();
        wait(NULL);
    }
}

/* Two generated functions, which each call their argument. The first has 0x in the map. */
FRAME void run_generated(void)
{
    /* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
    static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
    char path[32];
    FILE *map;

    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    map = fopen(path, "we");
    if (!map || page == MAP_FAILED)
        exit(1);
    for (size_t i = 0; i < 2; i++) {
        char *function = memcpy(page + 64 * i, code, sizeof(code));

        if (i == 0)
            fprintf(map, "%#lx 0x8 with prefix\n", (unsigned long)function);
        else
            fprintf(map, "%lx 8 without prefix\n", (unsigned long)function);
        fflush(map);
        ((void (*)(void (*)(void)))function)(SPIN);
    }
    fclose(map);
}

#include "scenery/off_cpu.h"

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"spin", SPIN},
        {"qsort", sort_numbers},
        {"deep", go_deep},
        {"work", work_deep},
        {"serve", serve_work},
        {"thread", go_deep_in_thread},
        {"signal", take_signal},
        {"aside", take_signal_aside},
        {"vdso", read_clock},
        {"plt", call_library},
        {"kernel", enter_kernel},
        {"holes", leave_pages_untouched},
        {"inline", hold_inlined},
        {"coroutine", run_coroutine},
        {"plugins", load_plugins},
        {"heir", swap_in_child},
        {"forks", fork_often},
        {"jit", run_generated},
        {"paths", block_on_many_paths},
        {"storm", storm_deep},
        {"sleep", sleep_for_good},
        {"crowd", gather_crowd},
    };

    for (size_t i = 0; count > 2 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
        if (strcmp(words[1], scenes[i].name) == 0) {
            amount = strtol(words[2], NULL, 10);
            arguments = words + 3;
            scenes[i].play();
            RETURN_HERE();
            return 0;
        }
    }
    fputs("usage: scenes NAME MILLISECONDS [ARGUMENT...]\n", stderr);
    return 2;
}
