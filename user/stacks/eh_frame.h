/* Finding the entry of .eh_frame that covers an address. */
#pragma once

#include <libelf.h>

#include "stacks/dwarf_bytes.h"

struct eh_frame;

/* One function's entry, with what it shares with others. The bytes are the file's. */
struct frame_entry {
    u64 start;
    u64 end;
    u64 code_factor;
    u64 data_factor;
    u64 return_register;
    bool signal_frame;
    struct dwarf_bytes first_instructions;
    struct dwarf_bytes instructions;
};

/* NULL when the file has no tables. */
struct eh_frame *eh_frame_open(Elf *elf);

/* Accepts NULL. */
void eh_frame_close(struct eh_frame *frames);

bool eh_frame_find(const struct eh_frame *frames, u64 address, struct frame_entry *entry);
