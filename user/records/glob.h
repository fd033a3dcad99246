/* Compiling the globs of --comm. */
#pragma once

#include "glob_match.h"

/*
 * Takes `*`, `?`, `[...]` and backslash, byte by byte. The kernel keeps 15 bytes of a name, so a
 * pattern is cut to 15 too. Returns 0 or BAD_USAGE.
 */
int glob_compile(struct glob *glob, const char *pattern);
