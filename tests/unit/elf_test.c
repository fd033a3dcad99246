/* The limits on what a mapped file can make us read, on sparse files that claim much. */
#include <sys/mman.h>
#include <unistd.h>

#include "stacks/elf_file.h"
#include "stacks/machine.h"

#include "unit.h"

#define MOST_CLAIMS 64
#define NAMES_AT 8192
#define CONTENTS_AT 16384

/* `copies` sections with this name, type and size. A list ends with none. */
struct claim {
    const char *name;
    u32 type;
    u64 size;
    int copies;
};

static void put(int fd, off_t offset, const void *bytes, size_t size)
{
    assert_int_equal(pwrite(fd, bytes, size, offset), size);
}

static struct elf_file open_claiming(const struct claim *claims)
{
    Elf64_Shdr sections[MOST_CLAIMS] = {{0}, {.sh_type = SHT_STRTAB, .sh_offset = NAMES_AT}};
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = machine_elf_type,
        .e_version = EV_CURRENT,
        .e_shoff = sizeof(header),
        .e_shentsize = sizeof(sections[0]),
        .e_shnum = 2,
        .e_shstrndx = 1,
    };
    int fd = memfd_create("claims", 0);
    u32 name_at = 1;
    struct elf_file file;

    assert_int_equal(ftruncate(fd, CONTENTS_AT + 2 * MAX_SECTION_BYTES), 0);
    for (const struct claim *claim = claims; claim->copies; claim++) {
        put(fd, NAMES_AT + name_at, claim->name, strlen(claim->name));
        for (int i = 0; i < claim->copies; i++)
            sections[header.e_shnum++] = (Elf64_Shdr){
                name_at, claim->type, .sh_offset = CONTENTS_AT, .sh_size = claim->size};
        name_at += strlen(claim->name) + 1;
    }
    sections[1].sh_size = name_at;
    put(fd, 0, &header, sizeof(header));
    put(fd, sizeof(header), sections, sizeof(sections));
    assert_true(elf_file_open(&file, fd));
    return file;
}

/* How many of the claimed sections libelf and libdw would still read. */
static int shown(struct claim claim)
{
    struct elf_file file = open_claiming((struct claim[]){claim, {0}});
    GElf_Shdr header;
    int count = 0;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file.elf, section));)
        count += gelf_getshdr(section, &header)->sh_type == claim.type;
    elf_file_close(&file);
    return count;
}

static void a_table_is_read_up_to_the_limit(void **state)
{
    assert_int_equal(shown((struct claim){".eh_frame", SHT_PROGBITS, MAX_SECTION_BYTES, 1}), 1);
    assert_int_equal(shown((struct claim){".eh_frame", SHT_PROGBITS, MAX_SECTION_BYTES + 1, 1}), 0);
}

static void only_one_of_each_needed_section_is_read(void **state)
{
    assert_int_equal(shown((struct claim){".symtab", SHT_SYMTAB, 1 << 20, 50}), 1);
    assert_int_equal(shown((struct claim){".debug_info", SHT_PROGBITS, 1 << 20, 50}), 1);
    assert_int_equal(shown((struct claim){".debug_macro", SHT_PROGBITS, 1 << 20, 50}), 0);
}

static void notes_are_few_and_small(void **state)
{
    assert_int_equal(shown((struct claim){".note.a", SHT_NOTE, 1 << 20, 50}), 32);
    assert_int_equal(shown((struct claim){".note.a", SHT_NOTE, (1 << 20) + 1, 1}), 0);
}

static void dwarf_is_limited_as_a_whole(void **state)
{
    for (u64 excess = 0; excess <= 1; excess++) {
        struct elf_file file = open_claiming((struct claim[]){
            {".debug_info", SHT_PROGBITS, MAX_SECTION_BYTES / 2, 1},
            {".debug_line", SHT_PROGBITS, MAX_SECTION_BYTES / 2 + excess, 1},
            {0},
        });

        assert_int_equal(elf_dwarf_size(file.elf), MAX_SECTION_BYTES + excess);
        elf_file_close(&file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_is_read_up_to_the_limit),
        cmocka_unit_test(only_one_of_each_needed_section_is_read),
        cmocka_unit_test(notes_are_few_and_small),
        cmocka_unit_test(dwarf_is_limited_as_a_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
