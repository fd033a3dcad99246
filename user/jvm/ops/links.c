#include "jvm/ops/links.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jvm/ops/quick_link.h"

#define MAX_HELPERS 4

static void keep(struct links *links, link_list *list, struct bpf_link *link)
{
    if (link)
        *vec_add(list) = link;
    else if (!links->error)
        links->error = errno;
}

void links_add_function(struct links *links, const struct bpf_program *program,
                        const struct binary *binary, u64 address, bool on_return, u64 cookie)
{
    links_add_place(links, program, binary, (struct place){binary_offset(binary, address)},
                    on_return, cookie);
}

void links_add_place(struct links *links, const struct bpf_program *program,
                     const struct binary *binary, struct place place, bool on_return, u64 cookie)
{
    struct bpf_uprobe_opts options = {sizeof(options), .ref_ctr_offset = place.semaphore,
                                      .bpf_cookie = cookie, .retprobe = on_return};

    errno = ENOEXEC;
    keep(links, &links->functions,
         place.code ? bpf_program__attach_uprobe_opts(program, links->pid, binary->path, place.code,
                                                      &options)
                    : NULL);
}

void links_add_quick(struct links *links, const struct bpf_program *program,
                     const struct binary *binary, struct place place, bool on_return, u64 cookie)
{
    errno = ENOEXEC;

    int fd = place.code
                 ? quick_link_add(program, links->pid, binary->path, place, on_return, cookie)
                 : -1;

    if (fd >= 0)
        *vec_add(&links->quick) = fd;
    else if (!links->error)
        links->error = errno;
}

void links_add_probe(struct links *links, const struct bpf_program *program,
                     const struct binary *binary, const char *provider, const char *name,
                     u64 cookie)
{
    struct bpf_usdt_opts options = {sizeof(options), .usdt_cookie = cookie};

    keep(links, &links->probes,
         bpf_program__attach_usdt(program, links->pid, binary->path, provider, name, &options));
}

int links_warm_up(void)
{
    struct perf_event_attr idle = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof(idle),
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .disabled = 1};

    return (int)syscall(SYS_perf_event_open, &idle, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

void links_move(struct links *to, struct links *from)
{
    vec_append(&to->functions, from->functions.items, from->functions.count);
    vec_append(&to->probes, from->probes.items, from->probes.count);
    vec_append(&to->quick, from->quick.items, from->quick.count);
    vec_free(&from->quick);
    vec_free(&from->functions);
    vec_free(&from->probes);
}

bool links_are_slow(const struct links *links)
{
    return links->functions.count || links->probes.count;
}

struct removal {
    const link_list *list;
    size_t next;
};

static void *remove_some(void *context)
{
    struct removal *removal = context;
    size_t i;

    while ((i = __atomic_fetch_add(&removal->next, 1, __ATOMIC_RELAXED)) < removal->list->count)
        bpf_link__destroy(removal->list->items[i]);
    return NULL;
}

/* libbpf keeps its books on USDT probes without a lock, so those stay with one thread. */
void links_remove(struct links *links)
{
    struct removal functions = {&links->functions};
    pthread_t helpers[MAX_HELPERS];
    size_t count = 0;

    vec_for_each (fd, &links->quick)
        quick_link_remove(*fd);
    vec_free(&links->quick);
    while (count < MAX_HELPERS && count < links->functions.count &&
           !pthread_create(&helpers[count], NULL, remove_some, &functions))
        count++;
    remove_some(&(struct removal){&links->probes});
    remove_some(&functions);
    while (count)
        pthread_join(helpers[--count], NULL);
    vec_free(&links->functions);
    vec_free(&links->probes);
}
