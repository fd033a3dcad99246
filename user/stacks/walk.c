#include "stacks/walk.h"

/* A call to an address at most this far before the pc is taken to be a call of its function. */
#define SMALL_FUNCTION 64

struct walk {
    struct process *process;
    struct stack_pool *pool;
    footprint_list *footprints;
    struct stack_bytes stack;
    struct stack_bytes outer; /* the one that the thread left for it, until the walk gets there */
    u64 outer_sp;
    u64 start_stack;
    struct registers registers;
    const u64 *sampled; /* the registers for a runtime, until the first step */
    bool interrupted;
};

enum outcome {
    GO_ON,
    COMPLETE,
    CUT,
};

/* An address in a process, and in the module that is mapped there. */
struct location {
    bool is_mapped;
    struct module *module; /* may be NULL, and `site` is then */
    struct site *site;
    u64 bias;
};

static struct location locate(const struct walk *walk, u64 address)
{
    const struct process *process = walk->process;
    const struct range *range = ranges_find(&process->ranges, address);
    const struct mapping *mapping = range ? &process->mappings[range->value] : NULL;

    if (!mapping || !mapping->module)
        return (struct location){.is_mapped = mapping != NULL};
    return (struct location){
        true, mapping->module,
        module_site(mapping->module, address - mapping->bias, process->maps->root), mapping->bias};
}

static bool is_signal_frame(const struct location *at)
{
    return at->module && at->site->row && cfi_is_signal_frame(at->site->row);
}

static struct cursor cursor_of(const struct walk *walk)
{
    const struct registers *registers = &walk->registers;
    u64 fp = (registers->known >> machine_fp & 1) ? registers->value[machine_fp] : 0;

    return (struct cursor){registers->value[machine_pc], registers->value[machine_sp], fp,
                           walk->interrupted, walk->sampled};
}

static enum outcome move_to(struct walk *walk, const struct cursor *cursor)
{
    walk->registers.value[machine_pc] = cursor->pc;
    walk->registers.value[machine_sp] = cursor->sp;
    walk->registers.value[machine_fp] = cursor->fp;
    walk->registers.known = 1U << machine_pc | 1U << machine_sp | 1U << machine_fp;
    walk->interrupted = false;
    return GO_ON;
}

static bool is_generated_code(const struct walk *walk, const struct location *at, u64 address)
{
    return at->is_mapped || process_jit_name(walk->process, address, walk->stack.taken_ns);
}

/* Whether a word found without a table can be a return address. `callee` is 0 when not known. */
static bool can_return_to(const struct walk *walk, u64 address, u64 *callee)
{
    struct location at = locate(walk, address - 1);
    const struct site_code *code = at.module ? site_code(at.site) : NULL;

    *callee = code && code->callee ? code->callee + at.bias : 0;
    if (!code)
        return is_generated_code(walk, &at, address - 1);
    /* Go's scheduler and the kernel's signals push return addresses that no call has made. */
    return code->ends_call || module_is_go(at.module) || is_signal_frame(&at);
}

/* A leaf that has pushed nothing: believed only if the word on top is from a call to it. */
static bool step_from_leaf(const struct walk *walk, const struct location *at,
                           struct cursor *cursor)
{
    u64 start = site_code(at->site)->function_start;
    u64 pc = cursor->pc;
    u64 callee;

    if (!walk->interrupted || !machine_step_bare(cursor, &walk->stack, 0) ||
        !can_return_to(walk, cursor->pc, &callee))
        return false;
    if (!start)
        return callee && pc - callee < SMALL_FUNCTION;
    return module_is_go(at->module) || callee == start + at->bias;
}

static void enter_outer_stack(struct walk *walk)
{
    walk->stack = walk->outer;
    walk->outer.size = 0;
}

/* Before Go 1.21, the function that changes stacks has no frame. */
static enum outcome step_to_goroutine(struct walk *walk, const struct site_code *code)
{
    struct cursor cursor = cursor_of(walk);
    u64 callee;

    enter_outer_stack(walk);
    cursor.sp = code->calling.form == FORM_LINKED ? walk->stack.base : walk->outer_sp;
    if (!(code->calling.form == FORM_LINKED ? machine_step_linked(&cursor, &walk->stack)
                                            : machine_step_bare(&cursor, &walk->stack, 0)) ||
        !can_return_to(walk, cursor.pc, &callee))
        return CUT;
    return move_to(walk, &cursor);
}

static enum outcome step_without_table(struct walk *walk, const struct location *at)
{
    struct frame_shape shape = {FORM_LINKED};
    struct cursor cursor = cursor_of(walk);
    struct cursor from_leaf = cursor;
    u64 callee;

    /* The dynamic linker's entry point has no table, but it runs on the stack as exec left it. */
    if (walk->start_stack - cursor.sp < 2 * sizeof(u64))
        return COMPLETE;
    if (at->module) {
        const struct site_code *code = site_code(at->site);

        if (code->is_entry)
            return COMPLETE;
        if (code->changes_stack && !walk->interrupted && walk->outer.size)
            return step_to_goroutine(walk, code);
        shape = walk->interrupted ? code->interrupted : code->calling;
        if ((shape.form == FORM_UNLINKED || !code->function_start) &&
            step_from_leaf(walk, at, &from_leaf))
            return move_to(walk, &from_leaf);
    }
    if (shape.form == FORM_UNLINKED ||
        !(shape.form == FORM_BARE ? machine_step_bare(&cursor, &walk->stack, shape.above_sp)
                                  : machine_step_linked(&cursor, &walk->stack)) ||
        !can_return_to(walk, cursor.pc, &callee))
        return CUT;
    return move_to(walk, &cursor);
}

static enum outcome step_by_table(struct walk *walk, const struct cfi_row *row)
{
    enum cfi_result result = cfi_step(row, &walk->registers, &walk->stack);

    walk->interrupted = cfi_is_signal_frame(row);
    if (result != CFI_STEPPED)
        return result == CFI_OUTERMOST ? COMPLETE : CUT;
    if (walk->interrupted && walk->outer.size &&
        walk->registers.value[machine_sp] == walk->outer_sp)
        enter_outer_stack(walk);
    return GO_ON;
}

static void take_runtime_frame(void *context, const struct frame *frame)
{
    struct walk *walk = context;

    if (walk->footprints->count < MAX_FRAMES)
        *vec_add(walk->footprints) = (struct footprint){pool_frame(walk->pool, frame)};
}

static enum outcome step_outside_modules(struct walk *walk, const struct location *at, u64 address)
{
    struct runtime *runtime = walk->process->runtime;
    struct cursor cursor = cursor_of(walk);
    enum step step = STEP_NOT_MINE;
    bool is_code;

    if (runtime)
        step = runtime->step(runtime, &cursor, &walk->stack, take_runtime_frame, walk);
    if (step != STEP_NOT_MINE)
        return step == STEP_DONE ? move_to(walk, &cursor) : CUT;
    is_code = is_generated_code(walk, at, address);
    if (!is_code && !walk->sampled)
        return CUT;
    *vec_add(walk->footprints) = (struct footprint){
        process_loose_frame(walk->process, walk->pool, address, walk->stack.taken_ns)};
    return is_code ? step_without_table(walk, at) : CUT;
}

static enum outcome step(struct walk *walk)
{
    /* A return address may be the first byte of the next function, or of the next line. */
    u64 address = walk->registers.value[machine_pc] - !walk->interrupted;
    struct location at = locate(walk, address);

    /* In sigreturn(), the pc is past the code that a handler returns to. */
    if (at.module && !at.site->row && walk->interrupted) {
        struct location before = locate(walk, address - 1);

        if (is_signal_frame(&before))
            at = before;
    }
    if (!at.module)
        return step_outside_modules(walk, &at, address);
    *vec_add(walk->footprints) = (struct footprint){.site = at.site};
    return at.site->row ? step_by_table(walk, at.site->row) : step_without_table(walk, &at);
}

bool walk_user_stack(struct process *process, struct stack_pool *pool,
                     const struct stack_record *record, footprint_list *footprints)
{
    size_t inner_size = record->size - record->outer_size;
    u64 sampled[MAX_REGISTERS];
    struct walk walk = {
        .process = process,
        .pool = pool,
        .footprints = footprints,
        .stack = {record->base, record->bytes, inner_size, record->ts},
        .outer = {record->outer_base, record->bytes + inner_size, record->outer_size, record->ts},
        .outer_sp = record->outer_sp,
        .start_stack = record->image.start_stack,
        .sampled = sampled,
        .interrupted = true,
    };

    if (!machine_unpack(record->registers, &walk.registers, sampled))
        walk.stack.size = 0;
    for (int steps = 0; steps < MAX_FRAMES && footprints->count < MAX_FRAMES; steps++) {
        u64 sp = walk.registers.value[machine_sp];
        bool was_interrupted = walk.interrupted;
        u64 base = walk.stack.base;
        enum outcome outcome = step(&walk);

        if (outcome != GO_ON)
            return outcome == COMPLETE;
        /* On one stack, and with no signal, a stack pointer that does not grow is a loop. */
        if (!walk.interrupted && walk.stack.base == base &&
            walk.registers.value[machine_sp] < sp + !was_interrupted)
            return false;
        walk.sampled = NULL;
    }
    return false;
}
