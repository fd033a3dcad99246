/* The names that a JIT compiler gives its code in /tmp/perf-PID.map. */
#pragma once

#include "stacks/maps.h"

struct jit_map;

struct jit_map *jit_map_new(void);
void jit_map_free(struct jit_map *map);

/* Takes in what the process's file has gained, if it was last looked at before `since_ns`. */
void jit_map_refresh(struct jit_map *map, const struct maps *maps, i64 since_ns);

/* Takes in more of the file's text. Lines that are not "START SIZE NAME" are passed over. */
void jit_map_parse(struct jit_map *map, const char *text, size_t size);

/* The last name given to an address, or NULL. */
const char *jit_map_find(const struct jit_map *map, u64 address);
