#include "jvm/ops/links.h"

#include <bpf/libbpf.h>
#include <errno.h>

static void keep(struct links *links, struct bpf_link *link)
{
    if (link)
        *vec_add(&links->all) = link;
    else if (!links->error)
        links->error = errno;
}

void links_add_function(struct links *links, const struct bpf_program *program,
                        const struct binary *binary, u64 address, bool on_return, u64 cookie)
{
    struct bpf_uprobe_opts options = {sizeof(options), .bpf_cookie = cookie, .retprobe = on_return};
    u64 offset = binary_offset(binary, address);

    errno = ENOEXEC;
    keep(links, offset ? bpf_program__attach_uprobe_opts(program, links->pid, binary->path, offset,
                                                         &options)
                       : NULL);
}

void links_add_probe(struct links *links, const struct bpf_program *program,
                     const struct binary *binary, const char *provider, const char *name,
                     u64 cookie)
{
    struct bpf_usdt_opts options = {sizeof(options), .usdt_cookie = cookie};

    keep(links,
         bpf_program__attach_usdt(program, links->pid, binary->path, provider, name, &options));
}

void links_remove(struct links *links)
{
    while (links->all.count)
        bpf_link__destroy(links->all.items[--links->all.count]);
    vec_free(&links->all);
}
