/* The libraries that a program is going to load, or may. */
#pragma once

#include <stdbool.h>

/*
 * Both give the files that the dynamic linker may take, until `each` returns false. A wrong guess
 * does no harm, since a probe on a file that is not mapped never fires.
 */
typedef bool needed_taker(void *context, const char *path);

/* Those that `program`, an absolute path, names, and then those that they name. */
void needed_each(const char *program, needed_taker *each, void *context);

/* Those whose names begin with `name`, in the folders where `program` looks, under `root`. */
void needed_like(const char *root, const char *program, const char *name, needed_taker *each,
                 void *context);
