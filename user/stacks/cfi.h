/* Call frame information: keeping the rows of .eh_frame, and applying them. */
#pragma once

#include <libelf.h>

#include "stacks/machine.h"

struct cfi;

/* How to find the caller's registers from one address. */
struct cfi_row;

/* NULL when the file has no tables. */
struct cfi *cfi_open(Elf *elf);
void cfi_close(struct cfi *cfi);

/* NULL when no table covers the address. Valid until cfi_close(). `cfi` may be NULL. */
const struct cfi_row *cfi_find(struct cfi *cfi, u64 address);

/* The start of the function that holds an address which has a row, or 0. */
u64 cfi_function_start(const struct cfi *cfi, u64 address);

/* Whether the row is of the code that a signal handler returns to. */
bool cfi_is_signal_frame(const struct cfi_row *row);

enum cfi_result {
    CFI_STEPPED,
    CFI_OUTERMOST, /* the table says that there is no caller */
    CFI_FAILED,
};

enum cfi_result cfi_step(const struct cfi_row *row, struct registers *registers,
                         const struct stack_bytes *stack);
