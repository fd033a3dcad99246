#include "base/worker.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"

int worker_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context)
{
    sigset_t all;
    sigset_t before;
    int error;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    error = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return fail("cannot start the thread %s: %s; raise the limit on processes", name,
                    strerror(error));
    pthread_setname_np(*thread, name);
    return 0;
}

void worker_run_first(void)
{
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1}))
        setpriority(PRIO_PROCESS, gettid(), -20);
}
