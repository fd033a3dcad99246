/* The readers of both kinds of GC log. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "jvm/gclog/openj9.h"
#include "jvm/gclog/unified.h"

#include "unit.h"

#define MAY_1 (1714557600 * SECOND) /* 2024-05-01T10:00:00Z */

static entry_list entries;
static i64 damaged;

static void parse(const char *text, size_t size, bool xml)
{
    struct openj9 *openj9 = openj9_new(&(struct zone){.fixed = true}, &entries);
    struct unified unified;

    entries.count = 0;
    unified_init(&unified);
    for (struct scan rest = {text, text + size}; scan_size(rest);) {
        struct scan line = rest;

        rest.at = scan_past(&rest, "\n") ? rest.at : rest.end;
        line.end = rest.at;
        if (xml)
            openj9_line(openj9, line);
        else
            unified_line(&unified, line, &entries);
    }
    damaged = openj9_damaged(openj9);
    openj9_free(openj9);
}

static long long shown(i64 value)
{
    return value == UNMEASURED ? -1 : value;
}

/* A line for each: kind|name|cause|reason|cycle|duration|reach|heap before|heap after. */
static const char *described(void)
{
    static char text[4096];
    int used = 0;

    *text = '\0';
    vec_for_each (entry, &entries) {
        const struct op *op = &entry->op;

        used += snprintf(text + used, sizeof(text) - used, "%s|%s|%s|%s|%lld|%lld|%lld|%lld|%lld\n",
                         op->concurrent ? "concurrent" : op_kind_name(op->kind), entry->name,
                         entry->cause, entry->reason, shown(op->context), op->dur_ns,
                         shown(op->reach_ns), shown(op->heap_before), shown(op->heap_after));
    }
    return text;
}

static void unified_lines(void **state)
{
    static const char *const cases[][2] = {
        {"GC(7) Pause Full (System.gc()) 2G->512K(4G) 1234.5ms",
         "gc|Pause Full|System.gc()||7|1234500000|-1|2147483648|524288\n"},
        {"[1,5s] GC(1) Pause Remark 1M->1M(8M) 0,939ms\r\n",
         "gc|Pause Remark|||1|939000|-1|1048576|1048576\n"},
        {"GC(2) Pause Young (Mixed) (G1 Evacuation Pause) (Evacuation Failure: Pinned) 1.000ms",
         "gc|Pause Young (Mixed)|G1 Evacuation Pause|Evacuation Failure: "
         "Pinned|2|1000000|-1|-1|-1\n"},
        {"GC(3) Concurrent Mark (0.298s, 0.312s) 13.627ms",
         "concurrent|Concurrent Mark|||3|13627000|-1|-1|-1\n"},
        {"GC(4) Major Collection (Timer) 8M(12%)->4M(6%) 0.008s",
         "concurrent|Major Collection|Timer||4|8000000|-1|8388608|4194304\n"},
        {"[1.000s] GC(5) Minor Collection (Timer)\n[1.250s] GC(5) Minor Collection (Timer) Aborted",
         "concurrent|Minor Collection|Timer|Aborted|5|250000000|-1|-1|-1\n"},
        {"Entering safepoint region: RevokeBias\nTotal time for which application threads were "
         "stopped: 0.0000996 seconds, Stopping threads took: 0.0000424 seconds",
         "safepoint|RevokeBias|||-1|99600|42400|-1|-1\n"},
        {"Safepoint \"X\", Time since last: -5 ns, Reaching safepoint: 2 ns, New: 7 things, Total: "
         "9 "
         "ns, Threads: 0 runnable, 10 total",
         "safepoint|X|||-1|9|2|-1|-1\n"},
        {"May 01 10:00:00 host java[77]: [2.000s][info][gc] GC(6) Pause Cleanup 0.100ms",
         "gc|Pause Cleanup|||6|100000|-1|-1|-1\n"},
        {"GC(1) Concurrent Mark (0.298s)", ""},
        {"GC(1)   Pause of a step 0.1ms", ""},
        {"GC(1) Concurrent refinement threads time: 0.1ms", ""},
        {"[debug][gc,phases] GC(1) Concurrent Mark Try Flush (ZWorker#0) 0.010ms", ""},
        {"GC(1) Pause Full 99999999999999999999ms", ""},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        parse(cases[i][0], strlen(cases[i][0]), false);
        assert_string_equal(described(), cases[i][1]);
    }
}

static void unified_times(void **state)
{
    static const struct {
        const char *decorators;
        struct stamp stamp;
    } cases[] = {
        {"[2024-05-01T04:30:00.250-0530]", {MAY_1 + 250 * MILLISECOND, UNMEASURED}},
        {"[1714557600001ms][12ms]", {MAY_1 + MILLISECOND, 12 * MILLISECOND}},
        {"[99999999999ns][1234ns   ][10.0.0.1][info]", {UNMEASURED, 1234}},
        {"[2024-05-01T10:00:00.000+0000][0.005s][9f3a7c][77]", {MAY_1, 5 * MILLISECOND}},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *line = xasprintf("%s GC(0) Pause Full 1.000ms", cases[i].decorators);

        parse(line, strlen(line), false);
        free(line);
        assert_int_equal(entries.count, 1);
        assert_memory_equal(&entries.items[0].end, &cases[i].stamp, sizeof(struct stamp));
    }
}

/* The tests run from the top of the tree. */
static char *read_sample(bool xml)
{
    FILE *file = fopen(
        xml ? "tests/fuzz/seeds/openj9/mixed.xml" : "tests/fuzz/seeds/unified/mixed.log", "r");
    char *text = xcalloc(8192, 1);

    assert_non_null(file);
    assert_true(fread(text, 1, 8191, file) > 0);
    fclose(file);
    return text;
}

static const char *const samples[] = {
    "gc|Pause Young (Normal)|G1 Evacuation Pause||0|6750000|-1|25165824|9437184\n"
    "safepoint|G1CollectForAllocation|||0|6841000|41000|-1|-1\n"
    "concurrent|Concurrent Mark Cycle||Aborted|1|40125000|-1|-1|-1\n"
    "safepoint|Safepoint|||-1|1250000|30000|-1|-1\n"
    "gc|Y: Pause Mark Start (Major)|||2|11000|-1|-1|-1\n"
    "concurrent|Allocation Stall|main||-1|4500000|-1|-1|-1\n"
    "concurrent|Garbage Collection|Warmup||2|20000000|-1|62914560|12582912\n"
    "concurrent|Concurrent marking (unload classes)||Allocation Failure|3|12000000|-1|-1|-1\n",

    "gc|scavenge|||12|7125000|-1|-1|-1\n"
    "safepoint|scavenge|allocation failure||12|7750000|250000|8000|3000\n"
    "concurrent|mark increment||Work target met|5|99500000|-1|-1|-1\n"
    "concurrent|GMP work packet processing||Termination requested|5|140000000|-1|-1|-1\n",
};

static void whole_samples(void **state)
{
    for (int xml = 0; xml < 2; xml++) {
        char *text = read_sample(xml);

        parse(text, strlen(text), xml);
        assert_string_equal(described(), samples[xml]);
        assert_int_equal(entries.items[1].op.pid, xml ? UNMEASURED : 4100);
        assert_int_equal(entries.items[1].op.workers, xml ? 4 : UNMEASURED);
        assert_int_equal(entries.items[1].op.run_ns, xml ? 21500 * MICROSECOND : UNMEASURED);
        free(text);
    }
}

static void a_log_cut_anywhere_gives_the_operations_before_the_cut(void **state)
{
    for (int xml = 0; xml < 2; xml++) {
        char *text = read_sample(xml);
        size_t count = 0;

        for (size_t size = 0; size <= strlen(text); size++) {
            parse(text, size, xml);
            assert_in_range(entries.count, count, count + 1);
            assert_memory_equal(described(), samples[xml], strlen(described()));
            count = entries.count;
        }
        free(text);
    }
}

static void xml_recovers_from_a_cut_anywhere(void **state)
{
    char *text = read_sample(true);

    for (int size = 0; size <= (int)strlen(text); size++) {
        char *both = xasprintf("%.*s\n%s", size, text, text);

        parse(both, strlen(both), true);
        assert_true(strlen(described()) >= strlen(samples[1]));
        assert_string_equal(described() + strlen(described()) - strlen(samples[1]), samples[1]);
        free(both);
    }
    free(text);
}

static void xml_on_one_line_and_damaged(void **state)
{
    const char *broken = "<gc-op id=\"1\" timems=oops />\n<gc-op timems=\"1\" />\n";
    char *text = read_sample(true);

    for (char *at = text; (at = strchr(at, '\n'));)
        *at = ' ';
    parse(text, strlen(text), true);
    assert_string_equal(described(), samples[1]);
    assert_int_equal(damaged, 0);
    parse(broken, strlen(broken), true);
    assert_int_equal(entries.count, 0);
    assert_int_equal(damaged, 2);
    free(text);
}

static void the_hour_that_comes_twice(void **state)
{
    static const char *const times[] = {"2024-10-27T01:50:00", "2024-10-27T02:20:00",
                                        "2024-10-27T02:50:00", "2024-10-27T02:20:00",
                                        "2024-10-27T02:50:00", "2024-10-27T03:20:00"};
    struct zone zone;

    assert_int_equal(zone_parse(&zone, "Europe/Paris"), 0);
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        struct scan text = scan_of(times[i]);
        i64 local_ns;

        assert_true(scan_date(&text, &local_ns));
        assert_int_equal(zone_to_utc(&zone, local_ns), (1729986600 + (i64)i * 1800) * SECOND);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unified_lines),
        cmocka_unit_test(unified_times),
        cmocka_unit_test(whole_samples),
        cmocka_unit_test(a_log_cut_anywhere_gives_the_operations_before_the_cut),
        cmocka_unit_test(xml_recovers_from_a_cut_anywhere),
        cmocka_unit_test(xml_on_one_line_and_damaged),
        cmocka_unit_test(the_hour_that_comes_twice),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
