/* Where the names of frames come from: mangled symbols and JIT maps. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "stacks/demangle.h"
#include "stacks/jit_map.h"

#include "unit.h"

static void symbols_are_demangled(void **state)
{
    static const char *const cases[][2] = {
        {"_ZN4shop4Cart5totalEi", "shop::Cart::total"},
        {"_ZNSt6vectorIiSaIiEE9push_backEOi", "std::vector<int, std::allocator<int> >::push_back"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvCs15kBYyAo9fc_7mycrate7example", "mycrate::example"},
        {"_Znwm@plt", "operator new@plt"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"_Z", "_Z"},
        {"main.(*T).run", "main.(*T).run"},
    };
    char name[MAX_NAME];

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        demangle(cases[i][0], name);
        assert_string_equal(name, cases[i][1]);
    }
}

/* Each argument is a pair of the one before, so the whole name would take 2^34 bytes. */
static void a_symbol_that_expands_without_end_is_cut(void **state)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    char symbol[1024] = "_Z1fI1pIiiE";
    char name[MAX_NAME];

    for (int i = 1; i < 34; i++)
        snprintf(symbol + strlen(symbol), 32, "S0_IS%c_S%c_E", digits[i], digits[i]);
    snprintf(symbol + strlen(symbol), 32, "Evv");
    demangle(symbol, name);
    assert_int_equal(strlen(name), MAX_NAME - 1);
    assert_memory_equal(name, "f<p<int, int>", 13);
}

static void a_jit_map_is_read_however_it_is_written(void **state)
{
    static const char text[] = "\xef\xbb\xbf"
                               "1000 10 plain name\n"
                               "0x2000 0x10 prefixed\r\n"
                               "garbage\n"
                               "\n"
                               "3000 0 empty\n"
                               "  4000\t1F\t tabs \n"
                               "5000 10 unfinished";
    struct jit_map *map = jit_map_new();

    for (size_t i = 0; i < strlen(text); i++)
        jit_map_parse(map, &text[i], 1);
    assert_string_equal(jit_map_find(map, 0x100f), "plain name");
    assert_null(jit_map_find(map, 0x1010));
    assert_string_equal(jit_map_find(map, 0x2000), "prefixed");
    assert_null(jit_map_find(map, 0x3000));
    assert_string_equal(jit_map_find(map, 0x401e), "tabs");
    assert_null(jit_map_find(map, 0x5000));
    jit_map_free(map);
}

static void the_last_line_for_an_address_wins(void **state)
{
    enum {
        SPACE = 1 << 18
    };
    static int owner[SPACE];
    struct jit_map *map = jit_map_new();

    srandom(1);
    for (int line = 1; line <= 500; line++) {
        long size = 1 + random() % (1 << random() % 15);
        long start = random() % (SPACE - size);
        char text[64];

        jit_map_parse(map, text, snprintf(text, sizeof(text), "%lx %lx %d\n", start, size, line));
        while (size--)
            owner[start + size] = line;
    }
    for (int address = 0; address < SPACE; address++) {
        const char *name = jit_map_find(map, address);

        assert_int_equal(name ? strtol(name, NULL, 10) : 0, owner[address]);
    }
    jit_map_free(map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_are_demangled),
        cmocka_unit_test(a_symbol_that_expands_without_end_is_cut),
        cmocka_unit_test(a_jit_map_is_read_however_it_is_written),
        cmocka_unit_test(the_last_line_for_an_address_wins),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
