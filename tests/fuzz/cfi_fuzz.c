/* The instructions of an unwind table, and their expressions, in a file that is otherwise sound. */
#include <elf.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "stacks/cfi.h"

#define MAX_INPUT 512
#define CODE_BYTES 12
#define STACK 0x1000

struct file {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[16];
    u8 common[24];
    struct {
        u32 size;
        u32 to_common;
        u32 start;
        u32 length;
        u8 instructions[1 + MAX_INPUT];
    } entry;
};

static const struct file blank = {
    .header = {ELFMAG "\2\1\1", ET_DYN, EM_X86_64, EV_CURRENT, .e_shoff = sizeof(Elf64_Ehdr),
               .e_shentsize = sizeof(Elf64_Shdr), .e_shnum = 3, .e_shstrndx = 1},
    .sections = {{0},
                 {0, SHT_STRTAB, .sh_offset = offsetof(struct file, names), .sh_size = 16},
                 {1, SHT_PROGBITS, .sh_offset = offsetof(struct file, common)}},
    .names = "\0.eh_frame",
    /* Addresses of 4 bytes, and the frame as a call leaves it. */
    .common = "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\3\x0c\7\x08\x90\1",
    .entry = {.to_common = 28, .length = CODE_BYTES},
};

/* The stack is of words that point into it, so that an expression can follow them. */
static void step_at(struct cfi *cfi, u64 address)
{
    const struct cfi_row *row = cfi_find(cfi, address);
    struct registers registers = {.known = 0x1ffff & ~(1U << address)};
    u64 words[32];

    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = registers.value[i % MAX_REGISTERS] = STACK + 8 * (i * 7 % 32);
    if (row)
        cfi_step(row, &registers, &(struct stack_bytes){STACK, (u8 *)words, sizeof(words)});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct file file = blank;
    struct cfi *cfi;
    Elf *elf;

    if (size > MAX_INPUT)
        return -1;
    memcpy(file.entry.instructions + 1, data, size);
    file.entry.size = 13 + size;
    file.sections[2].sh_size = sizeof(file.common) + sizeof(u32) + file.entry.size;
    elf_version(EV_CURRENT);
    elf = elf_memory((char *)&file, sizeof(file));
    cfi = cfi_open(elf);
    if (!size && !cfi_find(cfi, 0))
        abort();
    for (u64 address = 0; address < CODE_BYTES; address++)
        step_at(cfi, address);
    cfi_close(cfi);
    elf_end(elf);
    return 0;
}
