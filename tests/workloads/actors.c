/*
 * actors [+]NAME:STEP,STEP...: a named thread for each argument, beside an idle main thread.
 *
 * A thread takes its steps (listed in actors/steps.c) and then sleeps for good. Times are
 * milliseconds, and without one a step lasts for ever. %XX in a name is a byte. A thread with +
 * starts at the first SIGUSR1. The output is JSON Lines: each thread's "start" mark, "ready", then
 * later marks.
 */
#include <arpa/inet.h>
#include <err.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "actors/steps.h"

static void parse(struct actor *actor, char *spec)
{
    actor->late = *spec == '+';
    actor->name = strsep(&spec, ":") + actor->late;
    for (char *word; (word = strsep(&spec, ",")); actor->count++) {
        if (actor->count == MAX_STEPS)
            errx(2, "too many steps");
        actor->steps[actor->count] = find_step(strsep(&word, "="));
        actor->values[actor->count] = word ?: "";
    }
}

static void take_step(struct actor *actor)
{
    int at = actor->at++;

    actor->steps[at]->take(actor, actor->values[at]);
}

static void *act(void *argument)
{
    struct actor *actor = argument;

    step_rename(actor, actor->name);
    while (actor->at < actor->count && actor->steps[actor->at]->before_ready)
        take_step(actor);
    step_mark(actor, "start");
    sem_post(&stage->started);
    while (actor->at < actor->count)
        take_step(actor);
    return park(NULL);
}

/* A socket connected to itself. Where loopback is down, only `send` and `receive` suffer. */
static int open_udp(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *generic = (struct sockaddr *)&address;
    socklen_t size = sizeof(address);
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (bind(fd, generic, size) || getsockname(fd, generic, &size) || connect(fd, generic, size))
        return -1;
    return fd;
}

static void set_stage(void)
{
    stage = mmap(NULL, sizeof(*stage), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    must(stage != MAP_FAILED, "mmap");
    sem_init(&stage->started, true, 0);
    for (int i = 0; i < SEMAPHORES; i++)
        sem_init(&stage->semaphores[i], true, 0);
    stage->udp_socket = open_udp();
}

int main(int argc, char **argv)
{
    static struct actor actors[MAX_ACTORS];
    int count = argc - 1;
    sigset_t go;

    if (count > MAX_ACTORS)
        errx(2, "too many actors");
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &go, NULL);
    set_stage();
    for (int i = 0; i < count; i++) {
        parse(&actors[i], strdup(argv[i + 1]));
        if (actors[i].late)
            continue;
        start_thread(act, &actors[i], 0);
        while (sem_wait(&stage->started))
            ;
    }
    dprintf(STDOUT_FILENO, "{\"mark\":\"ready\",\"pid\":%d}\n", getpid());
    for (;;) {
        if (sigwaitinfo(&go, NULL) < 0)
            continue;
        if (__atomic_add_fetch(&stage->signals, 1, __ATOMIC_RELEASE) == 1)
            for (int i = 0; i < count; i++)
                if (actors[i].late)
                    start_thread(act, &actors[i], 0);
        syscall(SYS_futex, &stage->signals, FUTEX_WAKE, INT_MAX);
    }
}
