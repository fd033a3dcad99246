/*
 * The kernel's uprobe_multi links, which libbpf 1.1 does not know. They come and go without the
 * lock that all perf events of probes share, and so keep up with short processes. But a child that
 * inherits their breakpoints never sheds them, so they are for processes whose children are
 * selected.
 */
#pragma once

#include "jvm/ops/binary.h"

struct bpf_program;

/* Before loading: makes a uprobe program one for these links alone. */
void quick_link_prepare(struct bpf_program *program);

/* From Linux 6.10. Before that they are missing, or take a pid for one thread. */
bool quick_link_works(const struct bpf_program *program);

/* Returns a descriptor, or -1 and errno. */
int quick_link_add(const struct bpf_program *program, i32 pid, const char *path, struct place place,
                   bool on_return, u64 cookie);

/* Closes it in the background, unless many are being closed. */
void quick_link_remove(int fd);
