/* An ELF file that probes can go on. */
#pragma once

#include <libelf.h>
#include <sys/stat.h>

#include "types.h"

struct binary {
    int fd;
    Elf *elf;
    struct stat status;
    char path[32]; /* names the open file, whatever happens to the name that it was opened by */
};

/* False if it is missing or is no ELF file. */
bool binary_open(struct binary *binary, const char *path);
void binary_close(struct binary *binary);

struct symbol {
    u64 address; /* 0: there is none */
    u64 size;
    bool function;
};

/* Looks up `count` names in one pass. */
void binary_symbols(const struct binary *binary, const char *const *names, struct symbol *symbols,
                    size_t count);

/* Where in the file an address is; 0 if nowhere. */
u64 binary_offset(const struct binary *binary, u64 address);

/* The provider of a USDT probe, valid while the file is open, or NULL. `provider` may be NULL. */
const char *binary_probe(const struct binary *binary, const char *provider, const char *name);

/*
 * Gives each file that a process has mapped as code, until `each` returns false. `name` is the
 * path that the process knows; `path` reaches the same file from here, even if it was deleted.
 * False if the process may not be looked into.
 */
bool binary_each_mapped(i32 pid, bool (*each)(void *context, const char *name, const char *path),
                        void *context);
