/* One process as the unwinder sees it: its code, and the runtime that knows the rest. */
#pragma once

#include "stacks/jit_map.h"
#include "stacks/module.h"
#include "stacks/ranges.h"

struct mapping {
    struct module *module; /* NULL for generated code, and for a file that could not be read */
    u64 bias;
};

struct process {
    struct maps *maps;
    range_list ranges; /* to indexes in maps->areas and `mappings` */
    struct mapping *mappings;
    struct runtime *runtime; /* may be NULL */
    struct jit_map *jit_map; /* NULL until it is needed */
};

/* Takes the maps. `before`, which may be NULL, is the same process earlier, and is freed. */
struct process *process_new(struct modules *modules, struct maps *maps, struct process *before);
void process_free(struct process *process);

/* What its perf-PID.map calls an address that was sampled at `taken_ns`, or NULL. */
const char *process_jit_name(struct process *process, u64 address, i64 taken_ns);

/* The frame for an address that is in no module. */
const struct frame *process_loose_frame(struct process *process, struct stack_pool *pool,
                                        u64 address, i64 taken_ns);
