/* What an actor can do. The table at the end lists it. */
#include "steps.h"

#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct stage *stage;

void must(bool ok, const char *what)
{
    if (!ok)
        err(1, "%s", what);
}

static int64_t now(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static int64_t span_ns(const char *ms)
{
    return *ms ? (int64_t)(strtod(ms, NULL) * 1e6) : INT64_MAX / 2;
}

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static void burn(clockid_t clock, int64_t ns)
{
    for (int64_t end = now(clock) + ns; now(clock) < end;)
        for (volatile int i = 0; i < 200; i++)
            ;
}

void *park(void *unused)
{
    for (;;)
        pause();
    return NULL;
}

pthread_t start_thread(void *(*body)(void *), void *argument, size_t stack_size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    int error;

    pthread_attr_init(&attributes);
    if (stack_size) {
        /* Without guard pages the stacks merge, and stay below the limit on mappings. */
        pthread_attr_setstacksize(&attributes, stack_size);
        pthread_attr_setguardsize(&attributes, 0);
    }
    error = pthread_create(&thread, &attributes, body, argument);
    if (error)
        errx(1, "pthread_create: %s", strerror(error));
    pthread_attr_destroy(&attributes);
    return thread;
}

static void step_cpu(struct actor *actor, const char *cpu)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(number(cpu), &set);
    must(sched_setaffinity(0, sizeof(set), &set) == 0, "sched_setaffinity");
}

static void step_fifo(struct actor *actor, const char *unused)
{
    must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) == 0, "SCHED_FIFO");
}

void step_rename(struct actor *actor, const char *text)
{
    char name[16] = "";

    for (size_t i = 0; *text && i < sizeof(name) - 1; i++) {
        bool escaped = text[0] == '%' && text[1] && text[2];

        name[i] = escaped ? strtol((char[]){text[1], text[2], 0}, NULL, 16) : *text;
        text += escaped ? 3 : 1;
    }
    prctl(PR_SET_NAME, name);
}

static void step_note(struct actor *actor, const char *label)
{
    if (actor->note_count == MAX_NOTES)
        errx(2, "too many notes");
    actor->notes[actor->note_count++] = (struct note){label, now(CLOCK_MONOTONIC)};
}

void step_mark(struct actor *actor, const char *label)
{
    step_note(actor, label);
    for (int i = 0; i < actor->note_count; i++)
        dprintf(STDOUT_FILENO,
                "{\"mark\":\"%s\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d,\"ts\":%lld}\n",
                actor->notes[i].label, actor->name, getpid(), gettid(), actor->notes[i].ts);
    actor->note_count = 0;
}

static void step_gate(struct actor *actor, const char *unused)
{
    while (__atomic_load_n(&stage->signals, __ATOMIC_ACQUIRE) <= actor->gates)
        syscall(SYS_futex, &stage->signals, FUTEX_WAIT, actor->gates, NULL);
    actor->gates++;
}

static void step_busy_gate(struct actor *actor, const char *unused)
{
    while (__atomic_load_n(&stage->signals, __ATOMIC_ACQUIRE) <= actor->gates)
        ;
    actor->gates++;
}

static void step_spin(struct actor *actor, const char *ms)
{
    burn(CLOCK_MONOTONIC, span_ns(ms));
}

static void step_work(struct actor *actor, const char *ms)
{
    burn(CLOCK_THREAD_CPUTIME_ID, span_ns(ms));
}

static void step_sleep(struct actor *actor, const char *ms)
{
    int64_t ns = span_ns(ms);

    nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

static void step_zero(struct actor *actor, const char *ms)
{
    static char buffer[16 << 20];
    int fd = open("/dev/zero", O_RDONLY);

    for (int64_t end = now(CLOCK_MONOTONIC) + span_ns(ms); now(CLOCK_MONOTONIC) < end;)
        must(read(fd, buffer, sizeof(buffer)) >= 0, "/dev/zero");
    close(fd);
}

static void step_touch(struct actor *actor, const char *pages)
{
    size_t size = number(pages) * getpagesize();
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    must(memory != MAP_FAILED, "mmap");
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += getpagesize())
        memory[at] = 1;
    munmap(memory, size);
}

static void step_post(struct actor *actor, const char *index)
{
    sem_post(&stage->semaphores[number(index) % SEMAPHORES]);
}

static void step_take(struct actor *actor, const char *index)
{
    while (sem_wait(&stage->semaphores[number(index) % SEMAPHORES]))
        ;
}

static void step_send(struct actor *actor, const char *unused)
{
    send(stage->udp_socket, actor->name, 1, 0);
}

static void step_receive(struct actor *actor, const char *unused)
{
    recv(stage->udp_socket, &(char){0}, 1, 0);
}

static void step_loop(struct actor *actor, const char *unused)
{
    actor->loop_start = actor->at;
}

static void step_repeat(struct actor *actor, const char *laps)
{
    if (!*laps || ++actor->laps < number(laps))
        actor->at = actor->loop_start;
    else
        actor->laps = 0;
}

static void step_fork(struct actor *actor, const char *unused)
{
    pid_t child = fork();

    must(child >= 0, "fork");
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        return;
    }
    waitpid(child, NULL, 0);
    park(NULL);
}

static void step_vfork(struct actor *actor, const char *ms)
{
    pid_t child = syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0);

    must(child >= 0, "clone");
    if (!child) {
        step_sleep(actor, ms);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static void step_exec(struct actor *actor, const char *spec)
{
    char *path = realpath("/proc/self/exe", NULL);

    for (char *at = (char *)spec; (at = strchr(at, ';'));)
        *at = ',';
    execl(path, path, spec, NULL);
    err(1, "exec");
}

static void step_setuid(struct actor *actor, const char *uid)
{
    must(syscall(SYS_setuid, number(uid)) == 0, "setuid");
}

static void *live_briefly(void *unused)
{
    return NULL;
}

static void step_churn(struct actor *actor, const char *count)
{
    for (long i = number(count); i > 0; i--)
        pthread_join(start_thread(live_briefly, NULL, SMALL_STACK), NULL);
}

static void *work_briefly(void *ms)
{
    prctl(PR_SET_NAME, "helper");
    step_work(NULL, ms);
    return NULL;
}

static void step_helper(struct actor *actor, const char *ms)
{
    pthread_join(start_thread(work_briefly, (void *)ms, SMALL_STACK), NULL);
}

static void step_crowd(struct actor *actor, const char *count)
{
    for (long i = number(count); i > 0; i--)
        start_thread(park, NULL, SMALL_STACK);
}

static void step_exit(struct actor *actor, const char *unused)
{
    pthread_exit(NULL);
}

static void step_quit(struct actor *actor, const char *status)
{
    _exit(number(status));
}

static const struct step steps[] = {
    {"cpu", step_cpu, true},       /* =N: pins it */
    {"fifo", step_fifo, true},     /* real-time priority */
    {"crowd", step_crowd, true},   /* =N threads that only sleep */
    {"rename", step_rename},       /* =NAME */
    {"mark", step_mark},           /* =LABEL: prints the time */
    {"note", step_note},           /* =LABEL: the same, but printed with the next mark */
    {"gate", step_gate},           /* its Nth gate opens at the Nth SIGUSR1 */
    {"busy-gate", step_busy_gate}, /* the same, spinning */
    {"spin", step_spin},           /* =MS on the clock */
    {"work", step_work},           /* =MS of CPU time */
    {"sleep", step_sleep},         /* =MS */
    {"zero", step_zero},           /* =MS in large reads of /dev/zero */
    {"touch", step_touch},         /* =N fresh pages */
    {"post", step_post},           /* =N: a semaphore */
    {"take", step_take},           /* =N */
    {"send", step_send},           /* a datagram over loopback */
    {"receive", step_receive},     /* the same */
    {"loop", step_loop},           /* where `repeat` goes back to */
    {"repeat", step_repeat},       /* =N laps in all */
    {"fork", step_fork},           /* a child process takes the remaining steps */
    {"vfork", step_vfork},         /* =MS blocked, as a vfork parent */
    {"exec", step_exec},           /* =NAME:STEP;STEP...: this program anew */
    {"setuid", step_setuid},       /* =UID, for this thread alone */
    {"churn", step_churn},         /* =N threads in turn that end at once */
    {"helper", step_helper},       /* =MS of work in a new thread, named "helper" */
    {"exit", step_exit},           /* ends the thread */
    {"quit", step_quit},           /* =STATUS: ends the process */
};

const struct step *find_step(const char *name)
{
    for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++)
        if (strcmp(steps[i].name, name) == 0)
            return &steps[i];
    errx(2, "no such step: %s", name);
}
