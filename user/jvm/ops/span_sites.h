/* Where the probes of spans go in a file. */
#pragma once

#include "jvm/ops/links.h"
#include "jvm/ops/span.h"

struct tidemark_bpf;

/* What has been learnt of each file, since most processes map the same ones. */
struct span_files;

/* `spans` must outlive it. */
struct span_files *span_files_new(struct tidemark_bpf *bpf, const span_list *spans);
void span_files_free(struct span_files *files);

/* Whether the file has the point with this cookie. */
bool span_sites_have(struct span_files *files, const struct binary *binary, u64 cookie);

/* For a point that the file has. */
void span_sites_attach(struct span_files *files, struct links *links, const struct binary *binary,
                       u64 cookie);
