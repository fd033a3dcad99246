#include "jvm/hotspot/unwind.h"

#include "jvm/hotspot/emulator.h"
#include "jvm/hotspot/methods.h"
#include "jvm/hotspot/sites.h"

/* An interpreted frame, in bytes from rbp. */
#define SENDER_SP_SLOT (-1 * 8)
#define METHOD_SLOT (-3 * 8)
#define BYTECODE_SLOT (-8 * 8)

/* Enough to leave any prologue, epilogue or barrier; and to cross an unrolled cipher. */
#define METHOD_STEPS 256
#define STUB_STEPS 8192
/* From the call in an intrinsic's entry to its end. */
#define INTRINSIC_STEPS 12

struct walk {
    struct jvm *jvm;
    const struct site *site;
    struct cursor *cursor;
    const struct stack_bytes *stack;
    frame_taker *take;
    void *context;
    struct emulator emulator;
};

static struct word reg(const struct walk *walk, enum x86_register which)
{
    return walk->emulator.registers[which];
}

static struct word load(const struct walk *walk, struct word base, i64 offset)
{
    return emulator_load(&walk->emulator, word_plus(base, offset));
}

static void restart(struct walk *walk)
{
    emulator_start(&walk->emulator, walk->cursor, walk->stack);
}

static enum halt run(struct walk *walk, int most_steps)
{
    struct target *target = &walk->jvm->target;
    enum halt halt;

    if (walk->site->blob.is_nmethod)
        target_trust_since(target, walk->site->blob.first_epoch);
    halt = emulator_run(&walk->emulator, walk->jvm, &walk->site->blob, most_steps);
    target_trust_since(target, target->epoch);
    return halt;
}

static bool move_to(struct walk *walk, struct word pc, struct word sp, struct word fp)
{
    struct cursor *cursor = walk->cursor;

    if (!pc.known || !sp.known || sp.value < cursor->sp + !cursor->interrupted)
        return false;
    *cursor = (struct cursor){.pc = pc.value, .sp = sp.value, .fp = fp.known ? fp.value : 0};
    return true;
}

/* Refuses a return address that the JVM cannot account for, so that no caller is invented. */
static bool move_to_java(struct walk *walk, struct word pc, struct word sp, struct word fp)
{
    const struct site *caller = pc.known ? site_at(walk->jvm, pc.value, false) : NULL;

    if (!caller || !caller->returnable)
        return false;
    /* These two find their frames by rbp, so code on its way to a callee moves sp as it likes. */
    if ((walk->cursor->interrupted || !sp.known) &&
        (caller->kind == SITE_INTERPRETER || caller->kind == SITE_CALL_STUB))
        sp = (struct word){walk->cursor->sp + (walk->cursor->interrupted ? 0 : 8), true};
    return move_to(walk, pc, sp, fp);
}

/* `link` is the address of the saved rbp, which the return address follows. */
static bool leave_by_link(struct walk *walk, struct word link)
{
    return move_to_java(walk, load(walk, link, 8), word_plus(link, 16), load(walk, link, 0));
}

static bool leave_fixed_frame(struct walk *walk)
{
    u64 size = walk->site->blob.frame_size;

    return size && leave_by_link(walk, word_plus(reg(walk, RSP), size - 16));
}

/* For code that has no frame, or has none left. */
static bool leave_by_top(struct walk *walk)
{
    struct word sp = reg(walk, RSP);

    return move_to_java(walk, load(walk, sp, 0), word_plus(sp, 8), reg(walk, RBP));
}

static bool leave_interpreted_frame(struct walk *walk, struct word fp)
{
    const struct cursor *cursor = walk->cursor;
    struct word address = load(walk, fp, METHOD_SLOT);
    const struct method *method = address.known ? method_at(walk->jvm, address.value) : NULL;
    u64 bytecode = load(walk, fp, BYTECODE_SLOT).value;
    struct frame frame;

    /* A JVM that has ended cannot be asked for a name, but the frames above may be known. */
    if (!method && !(address.known && walk->jvm->target.gone))
        return false;
    /* The slot is written only before calls. */
    if (method && cursor->registers && cursor->registers[R13] - method->bytecodes < method->size)
        bytecode = cursor->registers[R13];
    frame = method_frame(walk->jvm, method, method ? bytecode - method->bytecodes : 0,
                         FRAME_INTERPRETED);
    walk->take(walk->context, &frame);
    return move_to_java(walk, load(walk, fp, 8), load(walk, fp, SENDER_SP_SLOT), load(walk, fp, 0));
}

/*
 * Between two frames, and throughout the entries of intrinsics, rbp is not the interpreter's. Such
 * code ends by popping the return address and jumping to it.
 */
static bool leave_interpreter(struct walk *walk)
{
    bool interrupted = walk->cursor->interrupted;
    enum halt halt = interrupted ? run(walk, METHOD_STEPS) : HALT_CALL;
    struct word fp = reg(walk, RBP), target;

    if (halt == HALT_LEAVE)
        return leave_interpreted_frame(walk, word_plus(reg(walk, RSP), -8));
    if ((halt == HALT_RETURN || halt == HALT_JUMP_AWAY) && leave_by_top(walk))
        return true;
    if (halt == HALT_CALL && (interrupted || walk->site->follows_call))
        halt = run(walk, walk->emulator.steps + INTRINSIC_STEPS);
    target = walk->emulator.jump_target;
    if (halt == HALT_JUMP_REGISTER && target.known && code_cache_holds(walk->jvm, target.value))
        return move_to_java(walk, target, reg(walk, RSP), reg(walk, RBP));
    if (!interrupted)
        restart(walk);
    return leave_interpreted_frame(walk, fp);
}

static bool leave_compiled(struct walk *walk)
{
    const struct site *site = walk->site;
    enum halt halt;

    if (!walk->cursor->interrupted && site->described && leave_fixed_frame(walk))
        return true;
    /* Barriers save registers around calls that have no descriptor. */
    do
        halt = run(walk, METHOD_STEPS);
    while (halt == HALT_LEAVE ||
           (halt == HALT_CALL && !nmethod_describes(walk->jvm, &site->nmethod, walk->emulator.pc)));
    if (halt == HALT_RETURN)
        return leave_by_top(walk);
    if ((halt == HALT_JUMP_AWAY && leave_by_top(walk)) || leave_fixed_frame(walk))
        return true;
    restart(walk);
    return leave_fixed_frame(walk);
}

static bool is_frame_complete(const struct walk *walk)
{
    u64 size = walk->site->blob.frame_size;

    return size >= 16 && reg(walk, RBP).value == reg(walk, RSP).value + size - 16;
}

static bool run_out_of_stub(struct walk *walk)
{
    struct word sp, pc;
    enum halt halt;

    do {
        halt = run(walk, STUB_STEPS);
        if (is_frame_complete(walk))
            return leave_fixed_frame(walk);
        if (halt == HALT_CALL && leave_fixed_frame(walk))
            return true;
    } while (halt == HALT_CALL || halt == HALT_LEAVE);
    if (halt == HALT_STUCK)
        return false;
    sp = reg(walk, RSP);
    pc = load(walk, sp, 0);
    /* An adapter moves the return address to make room, and gives the interpreter the old sp. */
    if (halt == HALT_JUMP_REGISTER && walk->site->kind == SITE_ADAPTER)
        return move_to_java(walk, pc, reg(walk, R13), reg(walk, RBP));
    /* A handler of exceptions is entered with the return address popped into rdx. */
    if (halt == HALT_JUMP_REGISTER && walk->emulator.last_popped == RDX)
        return move_to_java(walk, load(walk, sp, -8), sp, reg(walk, RBP));
    /* Only stubs are called from C++. */
    if (halt == HALT_RETURN && !walk->site->blob.is_nmethod &&
        !code_cache_holds(walk->jvm, pc.value))
        return move_to(walk, pc, word_plus(sp, 8), reg(walk, RBP));
    return leave_by_top(walk);
}

static bool leave_call_stub(struct walk *walk)
{
    struct word fp = reg(walk, RBP);

    return move_to(walk, load(walk, fp, 8), word_plus(fp, 16), load(walk, fp, 0));
}

static bool leave(struct walk *walk)
{
    bool interrupted = walk->cursor->interrupted;

    switch (walk->site->kind) {
    case SITE_INTERPRETER:
        return leave_interpreter(walk);
    case SITE_COMPILED:
        return leave_compiled(walk);
    case SITE_CALL_STUB:
        return leave_call_stub(walk);
    case SITE_RETURN_BARRIER:
        /* rbp already points at the frame of the wrapper that entered the continuation. */
        return leave_by_link(walk, reg(walk, RBP));
    case SITE_WRAPPER:
        if (interrupted)
            return run_out_of_stub(walk);
        /* By rbp first: the wrapper that enters a continuation has a frame of varying size. */
        return leave_by_link(walk, reg(walk, RBP)) || leave_fixed_frame(walk);
    default:
        return (!interrupted && leave_fixed_frame(walk)) || run_out_of_stub(walk);
    }
}

/* The JVM replaced the return address, and put the real one into the frame. */
static const struct site *undo_deoptimisation(struct walk *walk)
{
    const struct site *handler = walk->site, *site;
    struct word pc = load(walk, reg(walk, RSP), (i64)handler->nmethod.original_pc_offset);

    site = pc.known ? site_at(walk->jvm, pc.value, false) : NULL;
    if (!site || site->kind != SITE_COMPILED || site->blob.address != handler->blob.address)
        return NULL;
    *walk->cursor = (struct cursor){.pc = pc.value, .sp = walk->cursor->sp, .fp = walk->cursor->fp};
    restart(walk);
    return site;
}

enum step unwind_step(struct jvm *jvm, struct cursor *cursor, const struct stack_bytes *stack,
                      frame_taker *take, void *context)
{
    struct walk walk;

    /* Not an initialiser, which would clear the emulator's stores for every frame. */
    walk.jvm = jvm;
    walk.site = site_at(jvm, cursor->pc, cursor->interrupted);
    walk.cursor = cursor;
    walk.stack = stack;
    walk.take = take;
    walk.context = context;
    restart(&walk);
    if (walk.site && walk.site->kind == SITE_DEOPT_HANDLER)
        walk.site = undo_deoptimisation(&walk);
    if (!walk.site || (!cursor->interrupted && !walk.site->returnable))
        return STEP_LOST;
    for (int i = 0; i < walk.site->frame_count; i++)
        take(context, &walk.site->frames[i]);
    return leave(&walk) ? STEP_DONE : STEP_LOST;
}
