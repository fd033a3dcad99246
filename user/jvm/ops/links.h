/* The probes that have been put on one process. */
#pragma once

#include "base/alloc.h"
#include "jvm/ops/binary.h"

struct bpf_link;
struct bpf_program;

struct links {
    i32 pid;
    VEC(struct bpf_link *) all;
    int error; /* the errno of the first that the kernel refused */
};

/*
 * These take effect whenever the process has the file mapped, now or later, and in no other
 * process. A failure is kept in `error`.
 */
void links_add_function(struct links *links, const struct bpf_program *program,
                        const struct binary *binary, u64 address, bool on_return, u64 cookie);
void links_add_probe(struct links *links, const struct bpf_program *program,
                     const struct binary *binary, const char *provider, const char *name,
                     u64 cookie);

/* The kernel takes tens of milliseconds over each. */
void links_remove(struct links *links);
