#include "jvm/ops/quick_link.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ATTACH_UPROBE_MULTI 48
#define FLAG_RETURN 1

#define MAX_CLOSERS 128

/* The member link_create of union bpf_attr, as newer headers have it. */
struct link_request {
    u32 program;
    u32 target;
    u32 attach_type;
    u32 link_flags;
    const char *path;
    const u64 *offsets;
    const u64 *semaphores;
    const u64 *cookies;
    u32 count;
    u32 flags;
    i32 pid;
    u32 unused;
};

static int closers;

void quick_link_prepare(struct bpf_program *program)
{
    bpf_program__set_expected_attach_type(program, (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
}

int quick_link_add(const struct bpf_program *program, i32 pid, const char *path, struct place place,
                   bool on_return, u64 cookie)
{
    struct link_request request = {
        .program = bpf_program__fd(program),
        .attach_type = ATTACH_UPROBE_MULTI,
        .path = path,
        .offsets = &place.code,
        .semaphores = &place.semaphore,
        .cookies = &cookie,
        .count = 1,
        .flags = on_return ? FLAG_RETURN : 0,
        .pid = pid,
    };

    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
}

/* A folder takes no probe, so each attempt fails, and the way in which it does tells. */
static int refusal(const struct bpf_program *program, i32 pid)
{
    return quick_link_add(program, pid, "/", (struct place){0}, false, 0) < 0 ? errno : 0;
}

bool quick_link_works(const struct bpf_program *program)
{
    return refusal(program, getpid()) == EBADF && refusal(program, -1) == EINVAL;
}

static void *close_link(void *fd)
{
    close((int)(intptr_t)fd);
    __atomic_sub_fetch(&closers, 1, __ATOMIC_RELAXED);
    return NULL;
}

/* A close only sleeps through a grace period, which all share. An exit waits for these threads. */
void quick_link_remove(int fd)
{
    void *argument = (void *)(intptr_t)fd; // NOLINT(*-int-to-ptr)
    pthread_t thread;

    if (__atomic_add_fetch(&closers, 1, __ATOMIC_RELAXED) <= MAX_CLOSERS &&
        !pthread_create(&thread, NULL, close_link, argument))
        pthread_detach(thread);
    else
        close_link(argument);
}
