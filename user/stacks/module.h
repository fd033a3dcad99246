/* A mapped ELF file, shared by every process that maps it, and what is known of its addresses. */
#pragma once

#include "records/stack.h"
#include "stacks/cfi.h"

struct module;

/* What the instructions say of an address, for unwinding from it or to it without a table. */
struct site_code {
    u64 function_start; /* 0: unknown */
    struct frame_shape interrupted;
    struct frame_shape calling;
    u64 callee;         /* 0: unknown */
    bool is_entry;      /* in the function at the root of a goroutine or of a Go thread */
    bool changes_stack; /* in the function that takes a goroutine to its thread's system stack */
    bool ends_call; /* it is the last byte of a call, so that the next can be a return address */
};

struct site_frames {
    u32 count;
    const struct frame *frames[]; /* innermost first */
};

/* One address in a module. Unwinding mostly needs only the row, so the rest waits to be asked for.
 */
struct site {
    const struct cfi_row *row; /* NULL when no table covers it */
    struct module *module;
    u64 address;
    struct site_code *code;
    struct site_frames *frames;
};

/* The modules in use, and the last few that were. */
struct modules;

struct modules *modules_new(struct stack_pool *pool);
void modules_free(struct modules *modules);

/*
 * The module of a file that a process knows as `path`, or NULL if it is no ELF file. Takes `handle`
 * (stacks/files.h), which is -1 for "[vdso]".
 */
struct module *module_get(struct modules *modules, int handle, const char *path);
void module_put(struct module *module);

/* Closes the modules that no process has mapped since the last call. */
void modules_trim(struct modules *modules);

/* What to add to the file's addresses, when its code at `offset` is mapped at `start`. */
bool module_bias(const struct module *module, u64 start, u64 offset, u64 *bias);

/* `root` is the root directory of a process that maps it, to look for debug files under; or -1. */
struct site *module_site(struct module *module, u64 address, int root);

/* Each is worked out once. The frames do not need the process, nor the file to be unchanged. */
const struct site_code *site_code(struct site *site);
const struct site_frames *site_frames(struct site *site);

/* The address of a symbol of any type, or 0. */
u64 module_symbol(struct module *module, const char *name, int root);

/* Go keeps a frame pointer in every function that has a frame. */
bool module_is_go(const struct module *module);
