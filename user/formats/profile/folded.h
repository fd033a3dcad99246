/* What the writer and the reader of folded stacks share. */
#pragma once

#include <stdio.h>

#include "views/profile.h"

/* How a line that states a loss begins: `[lost 12 stacks] 0`. */
#define FOLDED_LOSS "[lost "

/* The suffix by which flame graph tools know a kind of frame; may be empty. */
const char *folded_suffix(enum frame_kind kind);

/*
 * Fills an empty profile from folded stacks. Their values are samples in cpu mode and microseconds
 * in the others. `name` is for messages. Returns 0 or FAILED.
 */
int folded_read(struct profile *profile, FILE *file, const char *name);

/* Fills the empty `copy` with what folded stacks keep of `profile`. Returns 0 or FAILED. */
int folded_copy(struct profile *copy, const struct profile *profile, bool lines);
