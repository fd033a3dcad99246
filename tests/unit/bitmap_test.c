/* The filter's index, and the globs that select by name. */
#include "bitmap.h"

#include <fnmatch.h>

#include "records/glob.h"
#include "unit.h"

static u16 reversed_slowly(u32 tid)
{
    u16 index = 0;

    for (int bit = 0; bit < 16; bit++)
        index |= (tid >> bit & 1) << (15 - bit);
    return index;
}

static void every_tid_has_its_low_bits_reversed(void **state)
{
    for (u32 tid = 0; tid <= MAX_TID; tid++) {
        if (bitmap_index(tid) != reversed_slowly(tid) ||
            bitmap_index(bitmap_index(tid)) != (u16)tid)
            fail_msg("tid %u", tid);
    }
}

static void two_tids_are_reversed_at_once(void **state)
{
    for (int i = 0; i < 100000; i++) {
        u32 prev = random_below(MAX_TID);
        u32 next = random_below(MAX_TID);
        u32 both = reverse_bits(next << 16 | (u16)prev);

        assert_int_equal(both >> 16, reversed_slowly(prev));
        assert_int_equal((u16)both, reversed_slowly(next));
    }
}

static void neighbouring_tids_are_on_different_cache_lines(void **state)
{
    for (u32 tid = 0; tid < BITMAP_BITS; tid++)
        assert_int_not_equal(bitmap_index(tid) / 512, bitmap_index(tid + 1) / 512);
}

static bool matches(const char *pattern, const char *name)
{
    char comm[COMM_SIZE] = "";
    struct glob glob;

    memcpy(comm, name, strnlen(name, COMM_SIZE - 1));
    assert_int_equal(glob_compile(&glob, pattern), 0);
    return glob_match(&glob, comm);
}

static void globs_agree_with_fnmatch(void **state)
{
    static const char *const tokens[] = {"a",    "b",    "/",   "*",           "?",
                                         "[ab]", "[!a]", "\\*", "[[:digit:]]", "[]a]"};
    int matched = 0;

    for (int i = 0; i < 4000; i++) {
        char pattern[128] = "";
        char name[8] = "";
        char *end = pattern;

        for (i64 count = 1 + random_below(4); count--;)
            end = stpcpy(end, tokens[random_below(COUNT_OF(tokens))]);
        for (i64 count = random_below(5); count--;)
            name[count] = "ab/*1]"[random_below(6)];
        if (matches(pattern, name) != !fnmatch(pattern, name, 0))
            fail_msg("%s against %s", pattern, name);
        matched += matches(pattern, name);
    }
    assert_true(matched > 200);
}

static void a_long_name_matches_what_the_kernel_keeps_of_it(void **state)
{
    assert_true(matches("systemd-journald", "systemd-journald"));
    assert_true(matches("kube-controller-*", "kube-controller-manager"));
    assert_false(matches("systemd-journald", "systemd-journa"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tid_has_its_low_bits_reversed),
        cmocka_unit_test(two_tids_are_reversed_at_once),
        cmocka_unit_test(neighbouring_tids_are_on_different_cache_lines),
        cmocka_unit_test(globs_agree_with_fnmatch),
        cmocka_unit_test(a_long_name_matches_what_the_kernel_keeps_of_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
