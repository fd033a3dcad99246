/* The libraries that a program is going to load. */
#pragma once

#include <stdbool.h>

/*
 * Gives each file that the dynamic linker may take for a library that `program`, an absolute path,
 * names, until `each` returns false. A wrong guess does no harm, since a probe on a file that is
 * not mapped never fires.
 */
void needed_each(const char *program,
                 bool (*each)(void *context, const char *name, const char *path), void *context);
