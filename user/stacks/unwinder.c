#include "stacks/unwinder.h"

#include <string.h>

#include "stacks/naming.h"

/* Names that wait keep files open, so they wait for no more than so many calls to trim. */
#define MAX_POSTPONED_TRIMS 6

struct unwinder {
    struct stack_pool pool;
    struct modules *modules;
    struct kernel_names kernel;
    struct map processes; /* by pid */
    footprint_list footprints;
    struct naming naming;
    int trims;
};

struct unwinder *unwinder_new(struct kernel_namer namer)
{
    struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

    unwinder->modules = modules_new(&unwinder->pool);
    unwinder->kernel = (struct kernel_names){namer, &unwinder->pool};
    unwinder->naming.pool = &unwinder->pool;
    return unwinder;
}

void unwinder_postpone_names(struct unwinder *unwinder)
{
    unwinder->naming.postponing = true;
}

const struct stack *unwinder_redeem(struct unwinder *unwinder, const struct stack *stack)
{
    return naming_redeem(&unwinder->naming, stack);
}

static void free_process(void *process)
{
    process_free(process);
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    map_free(&unwinder->processes, free_process);
    modules_free(unwinder->modules);
    map_free(&unwinder->kernel.frames, NULL);
    vec_free(&unwinder->footprints);
    naming_free(&unwinder->naming);
    pool_free(&unwinder->pool);
    free(unwinder);
}

void unwinder_set_maps(struct unwinder *unwinder, struct maps *maps)
{
    struct process *before = map_get(&unwinder->processes, maps->pid);

    map_put(&unwinder->processes, maps->pid, process_new(unwinder->modules, maps, before));
}

void unwinder_forget(struct unwinder *unwinder, i32 pid)
{
    process_free(map_remove(&unwinder->processes, pid));
}

void unwinder_trim(struct unwinder *unwinder)
{
    if (unwinder->naming.postponing && ++unwinder->trims < MAX_POSTPONED_TRIMS)
        return;
    naming_catch_up(&unwinder->naming);
    modules_trim(unwinder->modules);
}

/*
 * The way into the scheduler, and from its tracepoint to the program that took the stack. The
 * kernel itself leaves that out for a thread that is not running, and the two should agree.
 */
static bool is_overhead(const struct frame *frame)
{
    static const char *const prefixes[] = {
        "bpf_", "__bpf_", "__traceiter_", "[kernel]", "schedule", "__schedule", "preempt_schedule",
    };

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(frame->name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static void add_kernel_frames(struct unwinder *unwinder, const struct stack_record *record)
{
    bool sampled = record->state == STATE_RUN && !(record->flags & RECORD_WAKER);
    u32 depth = min_i64(record->kernel_depth, MAX_KERNEL_DEPTH);

    for (u32 i = 0; i < depth; i++) {
        bool is_return = i > 0 || !sampled;
        const struct frame *frame = kernel_frame(&unwinder->kernel, record->kernel[i] - is_return);

        if (sampled || unwinder->footprints.count || !is_overhead(frame))
            *vec_add(&unwinder->footprints) = (struct footprint){frame};
    }
}

static bool add_user_frames(struct unwinder *unwinder, const struct stack_record *record)
{
    static const struct frame unknown = {.name = "[unknown]", .kind = FRAME_UNKNOWN};
    struct process *process = map_get(&unwinder->processes, record->pid);

    if (process && process->maps->image_id == record->image.id)
        return walk_user_stack(process, &unwinder->pool, record, &unwinder->footprints);
    *vec_add(&unwinder->footprints) = (struct footprint){pool_frame(&unwinder->pool, &unknown)};
    return false;
}

const struct stack *unwinder_resolve(struct unwinder *unwinder, const struct stack_record *record)
{
    /* User frames under a kernel stack that was cut would pass for the callers of its last. */
    bool whole = record->kernel_depth < MAX_KERNEL_DEPTH;

    unwinder->footprints.count = 0;
    add_kernel_frames(unwinder, record);
    if (whole && (record->flags & RECORD_HAS_USER))
        whole = add_user_frames(unwinder, record) || (record->flags & RECORD_AT_ENTRY);
    return naming_stack(&unwinder->naming, &unwinder->footprints,
                        !whole || !unwinder->footprints.count);
}
