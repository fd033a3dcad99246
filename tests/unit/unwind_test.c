/*
 * The unwinder, at every instruction of some real code. The processor's trap flag stops this very
 * thread after each, and the C library's backtrace() says how many callers there are.
 */
#include "stacks/unwinder.h"

#include <execinfo.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "unit.h"

#define MAX_STOPS 4000
#define COPY_BYTES 16384
#define TRAP_FLAG 0x100

struct stop {
    struct stack_record *record;
    int depth; /* by backtrace(), from the interrupted frame up */
};

static struct stop stops[MAX_STOPS];
static volatile int stop_count;
static volatile bool stepping;
static bool count_callers;
static struct image image;

/* Functions with no unwind table, in the forms that compilers give them. */
void linked_outer(void);
__asm__(".text\n"
        ".type bare_leaf, @function\n"
        "bare_leaf: nop; nop; ret\n"
        ".size bare_leaf, . - bare_leaf\n"
        ".type go_like, @function\n"
        "go_like: sub $24, %rsp; mov %rbp, 16(%rsp); lea 16(%rsp), %rbp; call bare_leaf\n"
        "  mov 16(%rsp), %rbp; add $24, %rsp; ret\n"
        ".size go_like, . - go_like\n"
        ".type go_large, @function\n"
        "go_large: sub $200, %rsp; mov %rbp, 192(%rsp); lea 192(%rsp), %rbp; call go_like\n"
        "  mov 192(%rsp), %rbp; add $200, %rsp; ret\n"
        ".size go_large, . - go_large\n"
        ".type linked_outer, @function\n"
        "linked_outer: push %rbp; mov %rsp, %rbp; sub $32, %rsp; call go_large; leave; ret\n"
        ".size linked_outer, . - linked_outer\n");

__attribute__((no_sanitize("address"))) static void copy_stack(struct stack_record *record, u64 sp)
{
    const volatile u8 *from = (const u8 *)(sp - 128); // NOLINT(performance-no-int-to-ptr)

    record->base = sp - 128;
    record->size = min_i64((i64)(image.start_stack - record->base), COPY_BYTES);
    for (u32 i = 0; i < record->size; i++)
        record->bytes[i] = from[i];
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    static const int order[] = {REG_R15, REG_R14, REG_R13, REG_R12,    REG_RBP, REG_RBX, REG_R11,
                                REG_R10, REG_R9,  REG_R8,  REG_RAX,    REG_RCX, REG_RDX, REG_RSI,
                                REG_RDI, REG_ERR, REG_RIP, REG_CSGSFS, REG_EFL, REG_RSP};
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    struct stop *stop = &stops[stop_count];
    void *callers[128];
    int count;

    registers[REG_EFL] &= ~TRAP_FLAG;
    if (!stepping || stop_count == MAX_STOPS)
        return;
    registers[REG_EFL] |= TRAP_FLAG;
    for (size_t i = 0; i < COUNT_OF(order); i++)
        stop->record->registers[i] = registers[order[i]];
    copy_stack(stop->record, registers[REG_RSP]);
    count = count_callers ? backtrace(callers, COUNT_OF(callers)) : 0;
    for (int i = count - 1; i >= 0; i--)
        if ((greg_t)callers[i] == registers[REG_RIP])
            stop->depth = count - i;
    stop_count++;
}

static __attribute__((noinline)) void step_through(void (*code)(void))
{
    stop_count = 0;
    stepping = true;
    raise(SIGTRAP);
    code();
    stepping = false;
}

static void read_own_image(void)
{
    FILE *file = fopen("/proc/self/stat", "re");
    char text[1024] = "";
    char *field;

    assert_non_null(fgets(text, sizeof(text), file));
    fclose(file);
    field = strrchr(text, ')');
    for (int i = 3; i <= 27; i++)
        field = strchr(field + 1, ' ');
    image.end_code = strtoull(field, &field, 10);
    image.start_stack = strtoull(field, NULL, 10);
}

static int set_up(void **state)
{
    struct unwinder *unwinder = unwinder_new((struct kernel_namer){0});
    void *first[1];

    read_own_image();
    backtrace(first, 1); /* loads its library */
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    for (int i = 0; i < MAX_STOPS; i++) {
        stops[i].record = xcalloc(1, sizeof(struct stack_record) + COPY_BYTES);
        *stops[i].record = (struct stack_record){
            .image = image, .pid = getpid(), .tid = getpid(), .flags = RECORD_HAS_USER};
    }
    unwinder_set_maps(unwinder, maps_read(&(struct maps_source){getpid(), image}));
    *state = unwinder;
    return 0;
}

static int tear_down(void **state)
{
    for (int i = 0; i < MAX_STOPS; i++)
        free(stops[i].record);
    unwinder_free(*state);
    return 0;
}

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static void use_the_library(void)
{
    int numbers[] = {5, 3, 8, 1};
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    (void)getpgrp(); /* not bound yet, so through the PLT into the dynamic linker */
    qsort(numbers, COUNT_OF(numbers), sizeof(int), compare);
}

static void agrees_with_backtrace_at_every_instruction(void **state)
{
    bool saw_plt = false;

    count_callers = true;
    step_through(use_the_library);
    assert_true(stop_count > 300);
    for (int i = 0; i < stop_count; i++) {
        const struct stack *stack = unwinder_resolve(*state, stops[i].record);
        int depth = 0;

        for (u32 f = 0; f < stack->depth; f++)
            depth += stack->frames[f]->kind != FRAME_INLINED;
        if (stack->cut || depth != stops[i].depth)
            fail_msg("in %s: %d frames, not %d", stack->frames[0]->name, depth, stops[i].depth);
        saw_plt |= strcmp(stack->frames[0]->name, "getpgrp@plt") == 0;
    }
    assert_true(saw_plt);
}

static void follows_frame_pointers_at_every_instruction(void **state)
{
    static const char *const chain[] = {"bare_leaf", "go_like", "go_large", "linked_outer"};
    int inside = 0;

    count_callers = false;
    step_through(linked_outer);
    for (int i = 0; i < stop_count; i++) {
        const struct stack *stack = unwinder_resolve(*state, stops[i].record);
        size_t leaf = 0;

        assert_false(stack->cut);
        while (leaf < COUNT_OF(chain) && strcmp(chain[leaf], stack->frames[0]->name) != 0)
            leaf++;
        if (leaf == COUNT_OF(chain))
            continue;
        inside++;
        for (size_t f = leaf; f < COUNT_OF(chain); f++)
            assert_string_equal(stack->frames[f - leaf]->name, chain[f]);
        assert_memory_equal(stack->frames[COUNT_OF(chain) - leaf]->name, "step_through", 12);
    }
    assert_int_equal(inside, 23);
}

/* Whatever is missing from the copy, what comes out is the beginning of the truth. */
static void a_short_copy_gives_a_cut_prefix(void **state)
{
    int cut = 0;

    count_callers = false;
    step_through(use_the_library);
    srandom(1);
    for (int i = 0; i < stop_count; i++) {
        const struct stack *whole = unwinder_resolve(*state, stops[i].record);
        const struct stack *part;

        stops[i].record->size = random() % stops[i].record->size;
        part = unwinder_resolve(*state, stops[i].record);
        assert_true(part == whole || (part->cut && part->depth <= whole->depth));
        assert_memory_equal(part->frames, whole->frames, part->depth * sizeof(void *));
        cut += (int)part->cut;
    }
    assert_true(cut > 100);
}

static void names_that_wait_are_the_same(void **state)
{
    static const struct stack *stand_ins[MAX_STOPS];
    struct unwinder *later = unwinder_new((struct kernel_namer){0});

    count_callers = false;
    step_through(use_the_library);
    unwinder_postpone_names(later);
    unwinder_set_maps(later, maps_of(getpid(), &image));
    for (int i = 0; i < stop_count; i++) {
        stops[i].record->size /= 1 + i % 2;
        stand_ins[i] = unwinder_resolve(later, stops[i].record);
        /* The second half comes after waiting has ended of itself. */
        for (int trims = 0; i == stop_count / 2 && trims < 10; trims++)
            unwinder_trim(later);
    }
    assert_int_equal(stand_ins[0]->depth, 1);
    assert_true(stand_ins[(stop_count - 1) & ~1]->depth > 1);
    for (int i = 0; i < stop_count; i++) {
        const struct stack *expected = unwinder_resolve(*state, stops[i].record);
        const struct stack *stack = unwinder_redeem(later, stand_ins[i]);

        assert_int_equal(stack->cut, expected->cut);
        assert_int_equal(stack->depth, expected->depth);
        for (u32 f = 0; f < stack->depth; f++) {
            assert_string_equal(stack->frames[f]->name, expected->frames[f]->name);
            assert_int_equal(stack->frames[f]->line, expected->frames[f]->line);
        }
    }
    unwinder_free(later);
}

static void the_maps_of_another_image_are_refused(void **state)
{
    struct maps_source source = {getpid(), image};

    source.image.start_stack += 16;
    assert_null(maps_read(&source));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_backtrace_at_every_instruction),
        cmocka_unit_test(follows_frame_pointers_at_every_instruction),
        cmocka_unit_test(a_short_copy_gives_a_cut_prefix),
        cmocka_unit_test(names_that_wait_are_the_same),
        cmocka_unit_test(the_maps_of_another_image_are_refused),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
