/* Values as they are typed, and names and numbers as they are shown. */
#include "base/text.h"

#include <locale.h>
#include <stdlib.h>
#include <time.h>

#include "base/parse.h"
#include "formats/escape.h"
#include "formats/stamp.h"
#include "live/control_line.h"
#include "unit.h"
#include "views/cgroup_names.h"

static char captured[256];

static int capture(void *context, const void *bytes, size_t size)
{
    *(char *)mempcpy(captured, bytes, size) = '\0';
    return 0;
}

static const char *written(void (*write)(struct out *, const char *), const char *text)
{
    struct out *out = out_to_sink(capture, NULL);

    captured[0] = '\0';
    write(out, text);
    out_close(out);
    return captured;
}

static void write_terminal(struct out *out, const char *text)
{
    escape_terminal(out, text);
}

static void odd_names_stay_text(void **state)
{
    static const char *const cases[][4] = {
        {"a\"b\\c", "\"a\\\"b\\\\c\"", "\"a\"\"b\\c\"", "a\"b\\c"},
        {"a,b\n", "\"a,b\\u000a\"", "\"a,b\n\"", "a,b\\x0a"},
        {"\033[2J", "\"\\u001b[2J\"", "\\x1b[2J", "\\x1b[2J"},
        {"=1+1", "\"=1+1\"", "'=1+1", "=1+1"},
        {"</script>", "\"\\u003c/script>\"", "</script>", "</script>"},
        {"é\xe6\x97", "\"é\\ufffd\\ufffd\"", "é\\xe6\\x97", "é\\xe6\\x97"},
        {"\xc2\x9b", "\"\\u009b\"", "\\xc2\\x9b", "\\xc2\\x9b"},
        {"", "\"\"", "\"\"", ""},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(written(escape_json, cases[i][0]), cases[i][1]);
        assert_string_equal(written(escape_csv, cases[i][0]), cases[i][2]);
        assert_string_equal(written(write_terminal, cases[i][0]), cases[i][3]);
    }
}

static void assert_harmless(const char *text)
{
    wchar_t wide[256];
    size_t length = mbstowcs(wide, text, COUNT_OF(wide));

    assert_true(length != (size_t)-1);
    for (size_t i = 0; i < length; i++)
        assert_true(wide[i] >= ' ' && (wide[i] < 0x7f || wide[i] >= 0xa0) && wide[i] != 0x202e);
}

static void any_bytes_come_out_as_harmless_utf8(void **state)
{
    for (int i = 0; i < 20000; i++) {
        int columns = 1 + (int)random_below(30);
        char name[COMM_SIZE] = "";
        char cut[24];

        for (i64 count = random_below(COMM_SIZE); count--;)
            name[count] =
                (char)(random_below(2) ? 1 + random_below(255) : 0x80 + random_below(0x70));
        assert_harmless(written(escape_json, name));
        assert_harmless(written(write_terminal, name));
        assert_true(text_printable(cut, sizeof(cut), name, columns) <= columns);
        assert_harmless(cut);
    }
}

static void wide_characters_take_two_columns(void **state)
{
    char text[32];

    assert_int_equal(text_printable(text, sizeof(text), "日本語", 6), 6);
    assert_int_equal(text_printable(text, sizeof(text), "日本語", 5), 5);
    assert_string_equal(text, "日本~");
}

static void numbers_have_three_figures(void **state)
{
    static const struct {
        i64 ns;
        const char *text;
    } cases[] = {{0, "0"},
                 {999, "999ns"},
                 {1000, "1.00us"},
                 {9996, "10.0us"},
                 {999499, "999us"},
                 {999500, "1.00ms"},
                 {12345678, "12.3ms"},
                 {-2500000000, "-2.50s"},
                 {840 * SECOND, "14.0m"},
                 {UNMEASURED, "-"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(text_duration(cases[i].ns).text, cases[i].text);
    assert_string_equal(text_count(9999).text, "9999");
    assert_string_equal(text_count(12345).text, "12.3k");
}

static void integers_print_as_printf_has_them(void **state)
{
    for (int i = 0; i < 5000; i++) {
        i64 value = i ? (i64)random_bits() >> random_below(64) : UNMEASURED;
        struct out *out = out_to_sink(capture, NULL);
        char expected[32];

        out_integer(out, value);
        out_close(out);
        snprintf(expected, sizeof(expected), "%lld", value);
        assert_string_equal(captured, expected);
    }
}

static void times_print_as_date_has_them(void **state)
{
    const i64 ns = 1772373787 * SECOND + 999600123;
    struct run run = {.clock = CLOCK_NAME_RELATIVE, .origin_ts = 5 * SECOND};
    struct stamp stamp = {0};

    setenv("TZ", "EAST-5:30", 1);
    tzset();
    assert_string_equal(text_time(ns, TIME_WITH_DATE, 6).text, "2026-03-01 19:33:07.999600");
    assert_string_equal(text_time(ns, TIME_OF_DAY, time_decimals(SECOND)).text, "19:33:07");
    assert_string_equal(text_time(ns, TIME_OF_DAY, time_decimals(SECOND / 2)).text, "19:33:07.999");
    assert_string_equal(text_time(ns, TIME_SECONDS, 9).text, "1772373787.999600123");
    for (i64 us = -2100000; us < 2100000; us += 49999) {
        char expected[32];

        snprintf(expected, sizeof(expected), "%.6f", (double)us / 1e6);
        assert_string_equal(stamp_text(&stamp, &run, run.origin_ts + us * MICROSECOND), expected);
        assert_int_equal(stamp.length, strlen(expected));
    }
}

static void durations_are_read_as_typed(void **state)
{
    static const char *const bad[] = {"",    "s",    "1x",   "1,5s",  "nan",
                                      "inf", "0x10", "1e30", "0.1ns", "1 s s"};
    static const struct {
        const char *text;
        i64 ns;
    } good[] = {{"2", 2 * SECOND},
                {"500ms", SECOND / 2},
                {" 1.5 m\r\n", 90 * SECOND},
                {".1s", SECOND / 10},
                {"-3µs", -3000},
                {"2S", 2 * SECOND},
                {"1798900000.123456789", 1798900000123456789}};
    i64 ns;

    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(parse_duration(good[i].text, &ns));
        assert_int_equal(ns, good[i].ns);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_duration(bad[i], &ns));
}

static void control_lines_are_read_as_saved(void **state)
{
    struct control_line line;

    assert_true(control_line_parse(&line, "\xef\xbb\xbf  Remove\tTID 12, 34 # why\r"));
    assert_true(!line.include && line.kind == RULE_TID && line.ids.count == 2);
    assert_int_equal(line.ids.items[1], 34);
    vec_free(&line.ids);
    assert_true(control_line_parse(&line, " \r") && !line.ids.count);
    assert_false(control_line_parse(&line, "add pid"));
    assert_false(control_line_parse(&line, "add pid 12 x") || line.ids.count);
}

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void cgroup_paths_name_their_owners(void **state)
{
    static const char *const cases[][3] = {
        {"/system.slice/docker-" ID ".scope", ID, "docker-" ID ".scope"},
        {"/kubepods/burstable/pod12345678-1234/" ID, ID, ""},
        {"/system.slice/redis.service/sub", "", "redis.service"},
        {"/" ID "0", "", ""},
    };
    struct cgroup_owner owner;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cgroup_owner_of(cases[i][0], &owner);
        assert_string_equal(owner.container, cases[i][1]);
        assert_string_equal(owner.unit, cases[i][2]);
    }
    cgroup_abbreviate(captured, sizeof(captured), cases[0][0]);
    assert_string_equal(captured, "/system.slice/docker-0123456789ab.scope");
    cgroup_abbreviate(captured, sizeof(captured), cases[3][0]);
    assert_string_equal(captured, cases[3][0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(odd_names_stay_text),
        cmocka_unit_test(any_bytes_come_out_as_harmless_utf8),
        cmocka_unit_test(wide_characters_take_two_columns),
        cmocka_unit_test(numbers_have_three_figures),
        cmocka_unit_test(integers_print_as_printf_has_them),
        cmocka_unit_test(times_print_as_date_has_them),
        cmocka_unit_test(durations_are_read_as_typed),
        cmocka_unit_test(control_lines_are_read_as_saved),
        cmocka_unit_test(cgroup_paths_name_their_owners),
    };

    setlocale(LC_CTYPE, "C.UTF-8");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
