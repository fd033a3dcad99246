/*
 * The instruction decoder against objdump, on the C library's code, which has every vector width.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jvm/hotspot/x86.h"

#include "unit.h"

/* A line is "address:<tab>bytes<tab>mnemonic". Returns the number of bytes. */
static int parse_line(const char *line, u8 bytes[X86_LONGEST])
{
    const char *at = strstr(line, ":\t");
    int length = 0;

    /* objdump shows FWAIT and the instruction after it as one. */
    if (!at || strstr(line, "(bad)") || strncmp(at + 2, "9b ", 3) == 0)
        return 0;
    for (at += 2; length < X86_LONGEST && *at != ' ' && *at != '\t'; at += 3)
        bytes[length++] = strtoul(at, NULL, 16);
    return length;
}

static void lengths_agree_with_objdump(void **state)
{
    char line[1024];
    int compared = 0;
    Dl_info library;
    FILE *listing;

#ifndef __x86_64__
    print_message("needs a C library for x86-64\n");
    skip();
#endif
    assert_true(dladdr(stdin, &library));
    snprintf(line, sizeof(line), "objdump -d --insn-width=15 '%s'", library.dli_fname);
    listing = popen(line, "r");
    assert_non_null(listing);
    while (fgets(line, sizeof(line), listing)) {
        u8 bytes[X86_LONGEST] = {0};
        struct instruction instruction;
        int length = parse_line(line, bytes);

        if (length && (!x86_decode(bytes, &instruction) || instruction.length != length))
            fail_msg("length %d for %s", instruction.length, line);
        compared += length > 0;
    }
    assert_int_equal(pclose(listing), 0);
    assert_true(compared > 100000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lengths_agree_with_objdump)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
