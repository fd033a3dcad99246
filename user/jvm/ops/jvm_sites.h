/* Where the probes go in a libjvm.so. */
#pragma once

#include "jvm/ops/links.h"

struct tidemark_bpf;

/* What has been learnt of each file, since its symbols take milliseconds to go through. */
struct jvm_files;

struct jvm_files *jvm_files_new(struct tidemark_bpf *bpf);
void jvm_files_free(struct jvm_files *files);

/*
 * Puts the best probes that the file allows on a process. `from_birth` says that its JVM is only
 * starting. Returns false if the file allows none.
 */
bool jvm_sites_attach(struct jvm_files *files, struct links *links, const struct binary *libjvm,
                      bool from_birth);
