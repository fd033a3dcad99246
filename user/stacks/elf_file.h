/* An ELF file of unknown origin, open for reading. */
#pragma once

#include <gelf.h>

#include "types.h"

/* No section above this size is read, nor debug sections that are larger together. */
#define MAX_SECTION_BYTES (512ULL << 20)

struct elf_file {
    Elf *elf; /* NULL when closed */
    int fd;
    void *memory;
};

/* Takes `fd`, which may be -1. False when it is no ELF file of this machine. */
bool elf_file_open(struct elf_file *file, int fd);

/* The vDSO, which the kernel maps alike into every process. */
bool elf_file_open_vdso(struct elf_file *file);

void elf_file_close(struct elf_file *file);

/* NULL when there is none with contents. Only the sections listed in elf_file.c can be found. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);

/* NULL for a NULL section, and for one with no contents. */
Elf_Data *elf_section_data(Elf_Scn *section);

/* The unpacked size of the DWARF that stacks need, or any size that is past the limit. */
u64 elf_dwarf_size(Elf *elf);

/* Reads all that names come from, without parsing it, so that the file may change afterwards. */
void elf_hold(Elf *elf);

/* libdw trusts the last string of a section to end. Call this once it has unpacked them. */
void elf_end_dwarf_strings(Elf *elf);

/* Reads from an offset in the file. What lies past its end reads as zeros. */
void elf_file_read(const struct elf_file *file, u64 offset, void *bytes, size_t size);
