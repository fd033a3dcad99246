#include "live/child.h"

#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/stop.h"

/* How long a program that was told to stop is waited for. */
#define PARTING_MS 2000

struct child {
    const struct source_config *config;
    uid_t uid;
    gid_t gid;
    VEC(gid_t) groups;
    char *user;
    char *home;
    struct rlimit files; /* as it was before the session raised it */
    int pid;
    int pid_fd;
    int channel; /* closes on its exec */
    int status;
    bool reaped;
};

/* What the child sends when it cannot go on. */
struct refusal {
    bool in_exec;
    int error;
};

static int find_user(struct child *child, const char *name)
{
    i64 uid = -1;
    const struct passwd *user =
        parse_integer(name, 0, 0xfffffffe, &uid) ? getpwuid(uid) : getpwnam(name);
    int count = 0;

    if (!user && uid < 0)
        return fail_usage("there is no user '%s': give --run-as a name or a numeric uid", name);
    child->uid = user ? user->pw_uid : uid;
    child->gid = user ? user->pw_gid : uid;
    child->user = xstrdup(user ? user->pw_name : name);
    child->home = xstrdup(user ? user->pw_dir : "/");
    getgrouplist(child->user, child->gid, NULL, &count);
    vec_reserve(&child->groups, count);
    if (getgrouplist(child->user, child->gid, child->groups.items, &count) > 0)
        child->groups.count = count;
    return 0;
}

int child_new(struct child **made, const struct source_config *config)
{
    struct child *child = *made = xcalloc(1, sizeof(*child));

    child->config = config;
    child->pid_fd = child->channel = -1;
    getrlimit(RLIMIT_NOFILE, &child->files);
    return config->run_as ? find_user(child, config->run_as) : 0;
}

static int become_user(const struct child *child)
{
    return setgroups(child->groups.count, child->groups.items) || setgid(child->gid) ||
           setuid(child->uid) || setenv("HOME", child->home, 1) || setenv("USER", child->user, 1) ||
           setenv("LOGNAME", child->user, 1);
}

static _Noreturn void child_main(const struct child *child, int channel)
{
    struct refusal refusal = {0};
    char go;

    stop_restore();
    setrlimit(RLIMIT_NOFILE, &child->files);
    if (read(channel, &go, 1) != 1)
        _exit(1);
    if (child->config->program_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (!child->user || !become_user(child)) {
        refusal.in_exec = true;
        execvp(child->config->program[0], child->config->program);
    }
    refusal.error = errno;
    send(channel, &refusal, sizeof(refusal), MSG_NOSIGNAL);
    _exit(127);
}

int child_fork(struct child *child)
{
    int ends[2];

    /* If it were ignored, as some launchers leave it, the exit status would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return fail("cannot start %s: %m", child->config->program[0]);
    child->pid = fork();
    if (!child->pid) {
        close(ends[0]);
        child_main(child, ends[1]);
    }
    child->channel = ends[0];
    child->pid_fd = child->pid > 0 ? (int)syscall(SYS_pidfd_open, child->pid, 0) : -1;

    int err = child->pid_fd < 0 ? fail("cannot start %s: %m", child->config->program[0]) : 0;

    close(ends[1]);
    return err;
}

int child_release(struct child *child)
{
    struct refusal refusal;

    send(child->channel, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(child->channel, &refusal, sizeof(refusal))) != sizeof(refusal))
        return 0;
    if (!refusal.in_exec)
        return fail("cannot become %s (%s): --run-as needs root, or CAP_SETUID and CAP_SETGID",
                    child->user, strerror(refusal.error));
    return fail("cannot run %s: %s; check its name and PATH", child->config->program[0],
                strerror(refusal.error));
}

int child_pid(const struct child *child)
{
    return child->pid;
}

int child_fd(const struct child *child)
{
    return child->pid_fd;
}

bool child_reap(struct child *child, int *status)
{
    int raw;

    if (!child->reaped && waitpid(child->pid, &raw, WNOHANG) == child->pid) {
        child->reaped = true;
        child->status = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
    }
    *status = child->status;
    return child->reaped;
}

void child_free(struct child *child)
{
    int status;

    if (!child)
        return;
    if (child->channel >= 0)
        close(child->channel);
    if (child->pid > 0 && !child_reap(child, &status)) {
        /* One that was started in the background ignores SIGINT. */
        if (!stop_from_terminal())
            kill(child->pid, SIGTERM);
        poll(&(struct pollfd){.fd = child->pid_fd, .events = POLLIN}, 1, PARTING_MS);
        if (!child_reap(child, &status))
            log_note("%s (pid %d) is still running", child->config->program[0], child->pid);
    }
    if (child->pid_fd >= 0)
        close(child->pid_fd);
    vec_free(&child->groups);
    free(child->user);
    free(child->home);
    free(child);
}
