#include "stacks/worker.h"

#include <signal.h>
#include <string.h>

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
        return fail("cannot start a thread for stacks: %s; raise the limit on processes",
                    strerror(error));
    pthread_setname_np(*thread, name);
    return 0;
}
