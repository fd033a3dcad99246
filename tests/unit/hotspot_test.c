/* What a real JVM cannot be made to do on cue. tests/system/java.bats has the rest. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/log.h"
#include "hotspot_image.h"

#include "unit.h"

#define CALLERS "a.B.outer:102 call_stub:0 "
#define WHOLE "a.B$$Lambda.leaf:102 a.B.inner:100 " CALLERS

static char frames[4096];
static char last_message[256];
static int messages;

static void take(void *context, const struct frame *frame)
{
    size_t used = strlen(frames);

    snprintf(frames + used, sizeof(frames) - used, "%s:%d ", frame->name, frame->line);
}

static void keep_message(const char *message)
{
    snprintf(last_message, sizeof(last_message), "%s", message);
    messages++;
}

static void expect(struct image *image, struct runtime *runtime, u64 end, const char *wanted)
{
    frames[0] = '\0';
    assert_int_equal(image_unwind(image, runtime, take, NULL), end);
    assert_string_equal(frames, wanted);
}

static void expect_once(struct image *image, u64 end, const char *wanted)
{
    struct runtime *runtime = image_open(image, getpid());

    expect(image, runtime, end, wanted);
    runtime->free(runtime);
}

static void each_known_version_is_read(void **state)
{
    for (int version = 17; version <= 25; version++)
        expect_once(image_make(version), IMAGE_NATIVE_CALLER, WHOLE);
}

static void every_instruction_finds_the_caller(void **state)
{
    static const struct {
        int pc, sp_word;
        bool rbp_is_saved;
    } places[] = {{0, 7},        {7, 7},        {8, 6, true},  {12, 4, true}, {17, 4, true},
                  {18, 3, true}, {20, 3, true}, {21, 4, true}, {25, 6, true}, {26, 7},
                  {30, 7},       {32, 7},       {33, 7}};

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct image *image = image_make(21);

        /* What earlier calls left behind must not be taken for this one's return address. */
        for (int word = 0; word < 6; word++)
            image->stack[word] = (u64)&image->compiled.blob.code[IMAGE_CALL_RETURN];
        image->registers[5] = places[i].rbp_is_saved ? 1 : image->stack[6];
        image->stack[6] = places[i].rbp_is_saved ? image->stack[6] : 1;
        image->registers[4] = (u64)&image->stack[places[i].sp_word];
        image->pc = (u64)&image->compiled.blob.code[places[i].pc];
        expect_once(image, IMAGE_NATIVE_CALLER,
                    places[i].pc < IMAGE_CALL_RETURN ? WHOLE : "a.B.inner:0 " CALLERS);
    }
}

static void a_false_return_address_cuts_the_stack(void **state)
{
    struct image *image = image_make(17);

    image->stack[7] = (u64)&image->compiled.blob.code[8];
    expect_once(image, 0, "a.B$$Lambda.leaf:102 a.B.inner:100 ");
}

static void reused_addresses_get_their_new_names(void **state)
{
    struct image *image = image_make(25);
    struct runtime *runtime = image_open(image, getpid());

    expect(image, runtime, IMAGE_NATIVE_CALLER, WHOLE);
    image->compiled.used = 0;
    expect(image, runtime, 0, "");
    image->compiled.used = 1;
    image->compiled.blob.compile_id++;
    image_make_method(image, &image->inner, "c/D", "other");
    image_make_method(image, &image->outer, "c/D", "later");
    expect(image, runtime, IMAGE_NATIVE_CALLER,
           "a.B$$Lambda.leaf:102 c.D.other:100 c.D.later:102 call_stub:0 ");
    runtime->free(runtime);
}

static void a_scope_that_is_its_own_caller_ends(void **state)
{
    struct image *image = image_make(17);

    image->compiled.blob.scopes[4] = 4;
    expect_once(image, IMAGE_NATIVE_CALLER, "[unknown Java method]:0 a.B.inner:0 " CALLERS);
}

static void a_starting_jvm_is_tried_again(void **state)
{
    struct image *image = image_make(17);
    struct runtime *runtime = image_open(image, getpid());

    image->fields = NULL;
    expect(image, runtime, image->pc, "");
    image->fields = image->entries;
    image->heaps = NULL;
    expect(image, runtime, image->pc, "");
    image->heaps = &image->array;
    expect(image, runtime, IMAGE_NATIVE_CALLER, WHOLE);
    runtime->free(runtime);
}

static void the_last_samples_outlive_the_jvm(void **state)
{
    struct image *image = image_make(21);
    int child = fork();
    struct runtime *runtime;

    if (child == 0)
        _exit(pause());
    assert_true(child > 0);
    runtime = image_open(image, child);
    image_unwind(image, runtime, take, NULL);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    expect(image, runtime, IMAGE_NATIVE_CALLER, WHOLE);
    image->pc = (u64)&image->compiled.blob.code[21];
    expect(image, runtime, IMAGE_NATIVE_CALLER, "a.B.inner:0 " CALLERS);
    runtime->free(runtime);
}

static void an_unknown_version_is_warned_of_once(void **state)
{
    struct image *image = image_make(26);
    struct runtime *runtime = image_open(image, getpid());

    log_redirect(keep_message);
    expect(image, runtime, image->pc, "");
    expect(image, runtime, image->pc, "");
    log_redirect(NULL);
    assert_int_equal(messages, 1);
    assert_non_null(strstr(last_message, "version 26"));
    runtime->free(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_known_version_is_read),
        cmocka_unit_test(every_instruction_finds_the_caller),
        cmocka_unit_test(a_false_return_address_cuts_the_stack),
        cmocka_unit_test(reused_addresses_get_their_new_names),
        cmocka_unit_test(a_scope_that_is_its_own_caller_ends),
        cmocka_unit_test(a_starting_jvm_is_tried_again),
        cmocka_unit_test(the_last_samples_outlive_the_jvm),
        cmocka_unit_test(an_unknown_version_is_warned_of_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
