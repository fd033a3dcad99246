/* The rules from real files' unwind tables, against those that libdw gets. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stacks/cfi_rules.h"
#include "stacks/elf_file.h"

#include "unit.h"

/* libdw spells every rule as an expression. */
static void compare_rule(const struct rule *rule, Dwarf_Frame *frame, int number)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;

    assert_int_equal(dwarf_frame_register(frame, number, room, &ops, &count), 0);
    if (rule->kind == RULE_UNCHANGED || rule->kind == RULE_UNDEFINED) {
        assert_true(!count || number == machine_sp);
    } else if (rule->kind == RULE_IS_REGISTER) {
        assert_true(count == 1 && ops[0].atom == DW_OP_regx && ops[0].number == rule->source);
    } else if (rule->expression) {
        assert_true(count > 1 && ops[1].atom == rule->expression[0]);
    } else {
        assert_true(count && ops[0].atom == DW_OP_call_frame_cfa);
        assert_int_equal(count > 1 && ops[1].atom == DW_OP_plus_uconst ? ops[1].number : 0,
                         rule->offset);
        assert_int_equal(ops[count - 1].atom == DW_OP_stack_value, rule->kind == RULE_IS_OFFSET);
    }
}

/* Returns the next address at which the rules may differ. */
static u64 compare_row(Dwarf_CFI *theirs, const struct eh_frame *ours, u64 address, int *rows)
{
    struct frame_entry entry;
    bool found = eh_frame_find(ours, address, &entry);
    struct rules rules = {0};
    Dwarf_Frame *frame;
    Dwarf_Addr end;
    Dwarf_Op *cfa;
    size_t count;
    bool signal_frame;

    if (dwarf_cfi_addrframe(theirs, address, &frame)) {
        assert_false(found && cfi_rules_at(&entry, address, &rules));
        return address + 1;
    }
    if (!found || !cfi_rules_at(&entry, address, &rules))
        fail_msg("no rules at %#llx", address);
    assert_int_equal(dwarf_frame_info(frame, NULL, &end, &signal_frame), entry.return_register);
    assert_int_equal(signal_frame, entry.signal_frame);
    assert_int_equal(dwarf_frame_cfa(frame, &cfa, &count), 0);
    if (rules.cfa.expression)
        assert_int_equal(cfa->atom, rules.cfa.expression[0]);
    else
        assert_true(cfa->number == rules.cfa.source && cfa->number2 == rules.cfa.offset);
    for (int number = 0; number < MAX_REGISTERS; number++)
        compare_rule(&rules.of[number], frame, number);
    free(frame);
    ++*rows;
    return end > address + 1 ? end - 1 : address + 1;
}

/* `altered` is the same file, or one with the same tables. Returns the rows compared. */
static int compare_file(const char *path, int altered)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct eh_frame *ours;
    struct elf_file file;
    Dwarf_CFI *theirs;
    GElf_Phdr segment;
    int rows = 0;
    Elf *elf;

    assert_true(elf_file_open(&file, altered));
    elf = elf_begin(fd, ELF_C_READ, NULL);
    ours = eh_frame_open(file.elf);
    theirs = dwarf_getcfi_elf(elf);
    for (int i = 0; ours && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            for (u64 at = segment.p_vaddr; at < segment.p_vaddr + segment.p_filesz;)
                at = compare_row(theirs, ours, at, &rows);
    dwarf_cfi_end(theirs);
    eh_frame_close(ours);
    elf_file_close(&file);
    elf_end(elf);
    close(fd);
    return rows;
}

static int compare_library(struct dl_phdr_info *library, size_t size, void *rows)
{
    if (library->dlpi_name[0] == '/')
        *(int *)rows +=
            compare_file(library->dlpi_name, open(library->dlpi_name, O_RDONLY | O_CLOEXEC));
    return 0;
}

static void every_row_of_each_library_agrees(void **state)
{
    int rows = 0;

    dl_iterate_phdr(compare_library, &rows);
    assert_true(rows > 20000);
}

static void spoil_index(Elf64_Ehdr *header)
{
    const Elf64_Phdr *segments = (void *)((u8 *)header + header->e_phoff);

    for (int i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_GNU_EH_FRAME)
            memset((u8 *)header + segments[i].p_offset, 0, segments[i].p_filesz);
}

static void drop_sections(Elf64_Ehdr *header)
{
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
}

static int compare_altered(void (*alter)(Elf64_Ehdr *header))
{
    int own = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    int copy = memfd_create("copy", MFD_CLOEXEC);
    size_t size = lseek(own, 0, SEEK_END);
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, own, 0);

    alter(bytes);
    assert_int_equal(write(copy, bytes, size), size);
    munmap(bytes, size);
    close(own);
    return compare_file("/proc/self/exe", copy);
}

static void tables_are_found_without_an_index_or_sections(void **state)
{
    int own = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    int rows = compare_file("/proc/self/exe", own);

    assert_true(rows > 100);
    assert_int_equal(compare_altered(spoil_index), rows);
    assert_int_equal(compare_altered(drop_sections), rows);
}

static bool run_instructions(const char *code, size_t size)
{
    static const u8 first[] = {DW_CFA_def_cfa, 7, 8};
    const struct frame_entry entry = {
        .first_instructions = {first, first + sizeof(first)},
        .instructions = {(const u8 *)code, (const u8 *)code + size},
    };
    struct rules rules;

    return cfi_rules_at(&entry, 0, &rules);
}

static void a_register_alone_ends_an_expression(void **state)
{
    static const u8 code[] = {
        DW_CFA_def_cfa,          6, 56, DW_CFA_def_cfa_expression, 1, DW_OP_lit0,
        DW_CFA_def_cfa_register, 7};
    struct rules rules;

    assert_true(cfi_rules_at(&(struct frame_entry){.instructions = {code, code + sizeof(code)}}, 0,
                             &rules));
    assert_true(rules.cfa.kind == RULE_IS_REGISTER && rules.cfa.source == 7 &&
                rules.cfa.offset == 56);
}

static void crafted_instructions_cost_nothing(void **state)
{
    static char code[(1 << 18) + 1];

    /* Register 2^28 is undefined, and that is remembered three times. */
    assert_true(run_instructions("\x07\x80\x80\x80\x80\x01\x0a\x0a\x0a", 9));
    assert_true(run_instructions(code, sizeof(code) - 1));
    assert_false(run_instructions(code, sizeof(code)));
    memset(code, DW_CFA_remember_state, 17);
    assert_true(run_instructions(code, 16));
    assert_false(run_instructions(code, 17));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_of_each_library_agrees),
        cmocka_unit_test(tables_are_found_without_an_index_or_sections),
        cmocka_unit_test(a_register_alone_ends_an_expression),
        cmocka_unit_test(crafted_instructions_cost_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
