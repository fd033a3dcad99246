/* phases [work|nap|block MILLISECONDS]...: spends the time in the function of that name. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void work(long ms)
{
    for (long end = cpu_ms() + ms; cpu_ms() < end;)
        for (volatile int i = 0; i < 10000; i++)
            ;
}

static void nap(long ms)
{
    usleep(ms * 1000);
}

/* The parent of a vfork is in uninterruptible sleep until its child ends. */
static void block(long ms)
{
    if (vfork())
        return;
    usleep(ms * 1000); /* NOLINT(clang-analyzer-unix.Vfork) */
    _exit(0);
}

int main(int argc, char **argv)
{
    puts("ready");
    (void)fflush(stdout);
    for (int i = 1; i + 1 < argc; i += 2) {
        long ms = strtol(argv[i + 1], NULL, 10);

        if (!strcmp(argv[i], "work"))
            work(ms);
        else if (!strcmp(argv[i], "nap"))
            nap(ms);
        else
            block(ms);
    }
    return 0;
}
