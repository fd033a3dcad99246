#include "stacks/walk.h"

/* A call to an address at most this far before the pc is taken to be a call of its function. */
#define SMALL_FUNCTION 64

struct walk {
    struct process *process;
    struct stack_pool *pool;
    frame_list *frames;
    struct stack_bytes stack;
    u64 start_stack;
    struct registers registers;
    const u64 *sampled; /* the registers for a runtime, until the first step */
    bool interrupted;
    bool chain_ended; /* the last step followed a frame pointer, and the next one is null */
};

enum outcome {
    GO_ON,
    COMPLETE,
    CUT,
};

/* An address in a process, and in the module that is mapped there. */
struct location {
    bool is_code;
    struct module *module; /* may be NULL, and `site` is then */
    const struct site *site;
    u64 bias;
};

static struct location locate(const struct walk *walk, u64 address)
{
    const struct process *process = walk->process;
    const struct range *range = ranges_find(&process->ranges, address);
    const struct mapping *mapping = range ? &process->mappings[range->value] : NULL;

    if (!mapping || !mapping->module)
        return (struct location){.is_code = mapping != NULL};
    return (struct location){
        true, mapping->module,
        module_site(mapping->module, address - mapping->bias, process->maps->root), mapping->bias};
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

/* Whether a word found without a table can be a return address. `callee` is 0 when not known. */
static bool can_return_to(const struct walk *walk, u64 address, u64 *callee)
{
    struct location at = locate(walk, address - 1);
    u8 code[CODE_WINDOW];

    *callee = 0;
    if (!at.module)
        return at.is_code;
    module_read_code(at.module, address - at.bias - CODE_WINDOW, code);
    /* Go's scheduler and the kernel's signals push return addresses that no call has made. */
    return machine_is_call(code, address, callee) || module_is_go(at.module) ||
           (at.site->row && cfi_is_signal_frame(at.site->row));
}

/* A leaf that has pushed nothing: believed only if the word on top is from a call to it. */
static bool step_from_leaf(const struct walk *walk, const struct location *at, u64 above_sp,
                           struct cursor *cursor)
{
    u64 start = at->site->function_start;
    u64 pc = cursor->pc;
    u64 callee;

    if (!walk->interrupted || !machine_step_bare(cursor, &walk->stack, above_sp) ||
        !can_return_to(walk, cursor->pc, &callee))
        return false;
    if (!start)
        return callee && pc - callee < SMALL_FUNCTION;
    return module_is_go(at->module) || callee == start + at->bias;
}

static enum frame_shape find_shape(const struct walk *walk, const struct location *at, u64 pc,
                                   u64 *above_sp)
{
    struct code_view view = {0};
    u8 at_start[CODE_WINDOW];
    u8 at_pc[CODE_WINDOW];

    if (at->module && walk->interrupted) {
        module_read_code(at->module, pc - at->bias, at_pc);
        view.at_pc = at_pc;
    }
    if (at->module && at->site->function_start) {
        module_read_code(at->module, at->site->function_start, at_start);
        view.at_start = at_start;
        view.into_function = pc - at->bias - at->site->function_start;
    }
    return machine_frame_shape(&view, walk->interrupted, above_sp);
}

static enum outcome step_without_table(struct walk *walk, const struct location *at)
{
    struct cursor cursor = cursor_of(walk);
    struct cursor from_leaf = cursor;
    enum frame_shape shape;
    u64 above_sp;
    u64 callee;

    /* The dynamic linker's entry point has no table, but it runs on the stack as exec left it. */
    if (walk->chain_ended || walk->start_stack - cursor.sp < 2 * sizeof(u64))
        return COMPLETE;
    shape = find_shape(walk, at, cursor.pc, &above_sp);
    if (at->module && (shape == SHAPE_UNLINKED || !at->site->function_start) &&
        step_from_leaf(walk, at, above_sp, &from_leaf))
        return move_to(walk, &from_leaf);
    if (shape == SHAPE_UNLINKED ||
        !(shape == SHAPE_BARE ? machine_step_bare(&cursor, &walk->stack, above_sp)
                              : machine_step_linked(&cursor, &walk->stack)) ||
        !can_return_to(walk, cursor.pc, &callee))
        return CUT;
    /* Elsewhere a zero may be any function's variable. Go ends every chain with one. */
    walk->chain_ended = !cursor.fp && at->module && module_is_go(at->module);
    return move_to(walk, &cursor);
}

static enum outcome step_by_table(struct walk *walk, const struct cfi_row *row)
{
    enum cfi_result result = cfi_step(row, &walk->registers, &walk->stack);

    walk->interrupted = cfi_is_signal_frame(row);
    walk->chain_ended = false;
    if (result == CFI_STEPPED)
        return GO_ON;
    return result == CFI_OUTERMOST ? COMPLETE : CUT;
}

static void take_runtime_frame(void *context, const struct frame *frame)
{
    struct walk *walk = context;

    if (walk->frames->count < MAX_FRAMES)
        *vec_add(walk->frames) = pool_frame(walk->pool, frame);
}

static enum outcome step_outside_modules(struct walk *walk, const struct location *at, u64 address)
{
    struct runtime *runtime = walk->process->runtime;
    struct cursor cursor = cursor_of(walk);
    enum step step = STEP_NOT_MINE;

    if (runtime)
        step = runtime->step(runtime, &cursor, &walk->stack, take_runtime_frame, walk);
    if (step != STEP_NOT_MINE)
        return step == STEP_DONE ? move_to(walk, &cursor) : CUT;
    if (!at->is_code && !walk->sampled)
        return CUT;
    *vec_add(walk->frames) =
        process_loose_frame(walk->process, walk->pool, address, walk->stack.taken_ns);
    return at->is_code ? step_without_table(walk, at) : CUT;
}

static enum outcome step(struct walk *walk)
{
    /* A return address may be the first byte of the next function, or of the next line. */
    u64 address = walk->registers.value[machine_pc] - !walk->interrupted;
    struct location at = locate(walk, address);

    if (!at.module)
        return step_outside_modules(walk, &at, address);
    for (u32 i = 0; i < at.site->count; i++)
        *vec_add(walk->frames) = at.site->frames[i];
    return at.site->row ? step_by_table(walk, at.site->row) : step_without_table(walk, &at);
}

bool walk_user_stack(struct process *process, struct stack_pool *pool,
                     const struct stack_record *record, frame_list *frames)
{
    u64 sampled[MAX_REGISTERS];
    struct walk walk = {
        .process = process,
        .pool = pool,
        .frames = frames,
        .stack = {record->base, record->bytes, record->size, record->ts},
        .start_stack = record->image.start_stack,
        .sampled = sampled,
        .interrupted = true,
    };

    if (!machine_unpack(record->registers, &walk.registers, sampled))
        walk.stack.size = 0;
    for (int steps = 0; steps < MAX_FRAMES && frames->count < MAX_FRAMES; steps++) {
        u64 sp = walk.registers.value[machine_sp];
        bool was_interrupted = walk.interrupted;
        enum outcome outcome = step(&walk);

        if (outcome != GO_ON)
            return outcome == COMPLETE;
        /* Only a signal can change stacks. Otherwise a stack pointer that stays is a loop. */
        if (!walk.interrupted && walk.registers.value[machine_sp] < sp + !was_interrupted)
            return false;
        walk.sampled = NULL;
    }
    return false;
}
