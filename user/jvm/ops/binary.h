/* An ELF file that probes can go on. */
#pragma once

#include <sys/stat.h>

#include "base/alloc.h"
#include "stacks/elf_file.h"

struct binary {
    struct elf_file file;
    struct stat status;
    char path[32]; /* names the open file, whatever happens to the name that it was opened by */
};

/* Takes a handle (stacks/files.h), which may be -1. False if it is no ELF file of this machine. */
bool binary_open(struct binary *binary, int handle);
void binary_close(struct binary *binary);

/* The handle of a path as process `pid` sees it, or as we do if that is 0; or -1. */
int binary_handle(i32 pid, const char *path);

/* Tells files apart, and the versions of one. */
u64 binary_key(const struct binary *binary);

struct symbol {
    u64 address; /* 0: there is none */
    u64 size;
};

/* Looks up `count` names in one pass. */
void binary_symbols(const struct binary *binary, const char *const *names, struct symbol *symbols,
                    size_t count);

/* Where in the file an address is; 0 if nowhere. */
u64 binary_offset(const struct binary *binary, u64 address);

/* Where a probe goes, as offsets in the file. */
struct place {
    u64 code;
    u64 semaphore; /* tells the program that a USDT probe is on; or 0 */
};

typedef VEC(struct place) place_list;

/* No list grows past this. */
#define MAX_PLACES 257

/* Adds each function of this name: a library may keep old versions, and a program static ones. */
void binary_functions(const struct binary *binary, const char *name, place_list *places);

bool binary_is_go(const struct binary *binary);

/*
 * Whether it has a USDT probe, whose places are added to `places` if that is given. Without a
 * `provider`, it is the first probe of that name.
 */
bool binary_probe(const struct binary *binary, const char *provider, const char *name,
                  place_list *places);
