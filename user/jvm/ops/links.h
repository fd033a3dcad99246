/* The probes that have been put on one process. */
#pragma once

#include "base/alloc.h"
#include "jvm/ops/binary.h"

struct bpf_link;
struct bpf_program;

typedef VEC(struct bpf_link *) link_list;

struct links {
    i32 pid;
    link_list functions;
    link_list probes;
    VEC(int) quick;
    bool may_be_quick; /* see quick_link.h */
    int error;         /* the errno of the first that the kernel refused */
};

/*
 * These take effect whenever the process has the file mapped, now or later, and in no other
 * process. A failure is kept in `error`.
 */
void links_add_function(struct links *links, const struct bpf_program *program,
                        const struct binary *binary, u64 address, bool on_return, u64 cookie);
void links_add_place(struct links *links, const struct bpf_program *program,
                     const struct binary *binary, struct place place, bool on_return, u64 cookie);
void links_add_quick(struct links *links, const struct bpf_program *program,
                     const struct binary *binary, struct place place, bool on_return, u64 cookie);
void links_add_probe(struct links *links, const struct bpf_program *program,
                     const struct binary *binary, const char *provider, const char *name,
                     u64 cookie);

/*
 * The kernel sleeps for about 10 ms over the first perf event of any process, and a probe is one.
 * Returns a descriptor that gets this done and keeps it so, or -1.
 */
int links_warm_up(void);

/* Moves all of `from`'s to `to`, to be removed with them. */
void links_move(struct links *to, struct links *from);

/* Whether links_remove() would take long. */
bool links_are_slow(const struct links *links);

/* The kernel takes over 0.1 s for each that is not quick, half of which can pass side by side. */
void links_remove(struct links *links);
