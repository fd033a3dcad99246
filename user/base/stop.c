#include "base/stop.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/clock.h"

static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
static struct sigaction inherited[COUNT_OF(handled)];
static volatile sig_atomic_t received;
static volatile sig_atomic_t from_terminal;
static int wake_fd = -1;

static void on_stop(int number, siginfo_t *info, void *context)
{
    static i64 first_ns;
    int saved = errno;

    if (!received) {
        first_ns = now_ns();
        from_terminal = info->si_code == SI_KERNEL;
        received = number;
        eventfd_write(wake_fd, 1);
    } else if (now_ns() - first_ns > 2 * SECOND) {
        /* The user insists. A quick repeat does not count: timeout(1) and sudo send two. */
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = saved;
}

void stop_install(void)
{
    struct sigaction stop = {.sa_sigaction = on_stop, .sa_flags = SA_SIGINFO};
    struct sigaction ignore = {.sa_handler = SIG_IGN};

    wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    sigfillset(&stop.sa_mask);
    for (size_t i = 0; i < COUNT_OF(handled); i++) {
        int number = handled[i];

        sigaction(number, NULL, &inherited[i]);

        bool under_nohup = number == SIGHUP && inherited[i].sa_handler == SIG_IGN;

        sigaction(number, under_nohup || number == SIGPIPE || number == SIGXFSZ ? &ignore : &stop,
                  NULL);
    }
}

void stop_restore(void)
{
    for (size_t i = 0; i < COUNT_OF(handled); i++)
        sigaction(handled[i], &inherited[i], NULL);
}

int stop_signal(void)
{
    return received;
}

bool stop_from_terminal(void)
{
    return from_terminal;
}

int stop_fd(void)
{
    return wake_fd;
}
