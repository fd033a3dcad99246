/* Copying the used part of a thread's stack into a record for the loader. */
#pragma once

#include "pidns.h"
#include "stack_record.h"
#include "stack_x86_64.h"

/* A copy begins and ends on a multiple of this. */
#define CHUNK_BYTES 512

/* A stack pointer this near to the top of a thread's own stack is taken to be on it. */
#define OWN_STACK_BYTES (64 << 20)

/* What is copied of a stack whose top is not known, such as a coroutine's. */
#define FOREIGN_STACK_BYTES (64 << 10)

#define PROCESS_CELLS 4096

extern u64 stacks_lost;
extern i64 stack_mmaps_since; /* when mapped_ns began to be kept */
extern const volatile u32 stack_wake_bytes;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} stack_ring SHARED_MAP;

/* Processes share a cell by the low bits of their pid, which at worst has /proc read needlessly. */
struct process_cell {
    u64 mapped_ns; /* when they last mapped what may be code, by the kernel's own clock */
    u64 announced; /* the image that the loader was last woken for */
    u64 listed;    /* the image whose code was last listed */
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, PROCESS_CELLS);
    __type(key, u32);
    __type(value, struct process_cell);
} stack_processes SHARED_MAP;

/* How a program reaches the memory of a thread. */
enum reach {
    REACH_CURRENT, /* it is mapped on this CPU */
    REACH_REMOTE,  /* only for a program that may sleep */
};

struct extent {
    u64 base;
    u32 size;
};

/* What a record says besides the stack. */
struct occasion {
    i64 ts;
    i64 since;
    i64 weight;
    u64 thread;
    u8 state;
    u8 flags;
};

INLINE struct process_cell *cell_of(struct task_struct *task)
{
    return bpf_map_lookup_elem(&stack_processes, &(u32){task->tgid % (u32)PROCESS_CELLS});
}

/* Not in exit, nor in exec between the old memory and the new program. */
INLINE bool has_user_stack(struct task_struct *task)
{
    return !(task->flags & (PF_KTHREAD | PF_IO_WORKER)) && task->mm && task->mm->end_code;
}

/* On failure the bytes are zeros. */
INLINE bool read_user(void *to, u32 size, u64 address, struct task_struct *task, enum reach reach)
{
    const void *from = (const void *)address; // NOLINT(performance-no-int-to-ptr)

    if (reach == REACH_REMOTE)
        return !bpf_copy_from_user_task(to, size, from, task, 0);
    return !bpf_probe_read_user(to, size, from);
}

/* Where a stack ends that is neither the first thread's nor a pthread's, or too deep to tell. */
INLINE u64 distant_top(struct task_struct *task, u64 sp, enum reach reach)
{
    u64 bounds[2];
    u64 top = sp | (PAGE_BYTES - 1);

    if (task->mm->start_stack - sp < OWN_STACK_BYTES)
        return task->mm->start_stack;
    /* A goroutine's descriptor begins with the bounds of its stack. */
    if (read_user(bounds, sizeof(bounds), goroutine(task), task, reach) && bounds[0] <= sp &&
        sp < bounds[1] && bounds[1] - bounds[0] < OWN_STACK_BYTES)
        return bounds[1];
    if (task->pid != task->tgid && thread_pointer(task) - sp < OWN_STACK_BYTES)
        return thread_pointer(task);
    for (int i = 0; i < FOREIGN_STACK_BYTES / PAGE_BYTES; i++) {
        if (!read_user(bounds, 1, top + 1, task, reach))
            break;
        top += PAGE_BYTES;
    }
    return top;
}

/* Thread libraries put a thread's own data just above its stack. */
INLINE u64 stack_top(struct task_struct *task, u64 sp, enum reach reach)
{
    u64 top = task->mm->start_stack;

    if (top - sp > MAX_STACK_BYTES)
        top = thread_pointer(task);
    if (top - sp > MAX_STACK_BYTES)
        top = distant_top(task, sp, reach);
    return top;
}

INLINE struct extent extent_between(u64 sp, u64 top)
{
    u64 base = (sp - RED_ZONE) & -CHUNK_BYTES;
    u64 size = (top - base + CHUNK_BYTES - 1) & -CHUNK_BYTES;

    return (struct extent){base, size < MAX_STACK_BYTES ? size : MAX_STACK_BYTES};
}

INLINE struct extent stack_extent(struct task_struct *task, enum reach reach)
{
    if (!has_user_stack(task))
        return (struct extent){0};
    return extent_between(user_sp(task), stack_top(task, user_sp(task), reach));
}

/* A copy goes in pieces that keep within a page, since one that was never touched cannot be read.
 */
struct copy {
    struct bpf_dynptr record;
    struct task_struct *task;
    u64 base;
    u32 offset;       /* in the record */
    u32 first_chunks; /* up to the first whole page */
    u32 pages;
};

INLINE long copy_piece(u32 index, struct copy *copy, enum reach reach)
{
    u32 pages_before = clamp_i64((i64)index - copy->first_chunks, 0, copy->pages);
    u32 at = pages_before * PAGE_BYTES + (index - pages_before) * CHUNK_BYTES;
    u32 offset = copy->offset + at;
    void *to;

    if (index - copy->first_chunks < copy->pages) {
        to = bpf_dynptr_data(&copy->record, offset, PAGE_BYTES);
        if (to)
            read_user(to, PAGE_BYTES, copy->base + at, copy->task, reach);
        return 0;
    }
    to = bpf_dynptr_data(&copy->record, offset, CHUNK_BYTES);
    if (to)
        read_user(to, CHUNK_BYTES, copy->base + at, copy->task, reach);
    return 0;
}

static __attribute__((unused)) long copy_current_piece(u32 index, struct copy *copy)
{
    return copy_piece(index, copy, REACH_CURRENT);
}

static __attribute__((unused)) long copy_remote_piece(u32 index, struct copy *copy)
{
    return copy_piece(index, copy, REACH_REMOTE);
}

/* `skipped` bytes of the record hold another stack. */
INLINE void copy_stack(struct copy *copy, struct task_struct *task, struct extent extent,
                       u32 skipped, enum reach reach)
{
    u32 head = min_i64((i64)(-extent.base % PAGE_BYTES), extent.size);

    copy->task = task;
    copy->base = extent.base;
    copy->offset = sizeof(struct stack_record) + skipped;
    copy->first_chunks = head / CHUNK_BYTES;
    copy->pages = (extent.size - head) / PAGE_BYTES;
    bpf_loop(copy->pages + (extent.size - copy->pages * PAGE_BYTES) / CHUNK_BYTES,
             reach == REACH_REMOTE ? copy_remote_piece : copy_current_piece, copy, 0);
}

INLINE void save_registers(u64 registers[SAVED_REGISTER_WORDS], struct task_struct *task)
{
    bpf_probe_read_kernel(registers, SAVED_REGISTER_WORDS * sizeof(u64), user_registers(task));
}

INLINE u64 exec_count(struct task_struct *task)
{
    return ((struct task_struct___stack *)task)->self_exec_id;
}

INLINE u64 image_id(struct task_struct *task)
{
    return task->group_leader->start_time + exec_count(task) + task->mm->start_stack;
}

INLINE u64 image_version(struct task_struct *task, const struct process_cell *cell)
{
    return cell->mapped_ns << 20 ^ task->mm->exec_vm;
}

/* Returns whether the loader has yet to hear of this image. */
INLINE bool announce(struct process_cell *cell, u64 id, u64 version)
{
    if (cell->announced == id + version)
        return false;
    cell->announced = id + version;
    return true;
}

/* The cell of the parent, if a forked process still has just the code that the parent has. */
INLINE struct process_cell *twin_cell(struct task_struct *task, const struct process_cell *cell)
{
    struct task_struct *parent = task->real_parent;
    u64 forked = task->group_leader->start_time;

    if ((i64)forked + clocks.ktime_offset <= stack_mmaps_since || cell->mapped_ns >= forked ||
        exec_count(parent) != exec_count(task) ||
        parent->mm->start_stack != task->mm->start_stack ||
        parent->mm->exec_vm != task->mm->exec_vm)
        return NULL;

    struct process_cell *twin = cell_of(parent);

    return twin && twin->mapped_ns < forked ? twin : NULL;
}

/* Returns whether the loader has yet to hear of the mappings that this record needs. */
INLINE bool describe_process(struct stack_record *record, struct task_struct *task)
{
    struct process_cell *cell = cell_of(task);
    struct mm_struct *mm = task->mm;
    bool is_copy = task->group_leader->flags & PF_FORKNOEXEC;

    if (!cell)
        return false;
    record->pid = visible_pid(task);
    record->tid = visible_tid(task);
    record->ppid = is_copy ? visible_pid(task->real_parent) : 0;
    record->image = (struct image){
        .id = image_id(task),
        .version = image_version(task, cell),
        .start_stack = mm->start_stack,
        .end_code = mm->end_code,
    };
    save_registers(record->registers, task);

    struct process_cell *twin = record->ppid > 0 ? twin_cell(task, cell) : NULL;

    if (!twin)
        return announce(cell, record->image.id, record->image.version);
    record->flags |= RECORD_LIKE_PARENT;
    record->parent_id = image_id(task->real_parent);
    record->parent_version = image_version(task->real_parent, twin);
    return announce(twin, record->parent_id, record->parent_version);
}

/*
 * Reserves a record and fills in all but the user stack's bytes. `context` is the program's, for
 * the current task's kernel stack, or NULL for that of a task which is on no CPU. Returns the flag
 * to submit it with, or 0 when the ring is full: then it must be discarded.
 */
INLINE u64 record_begin(struct bpf_dynptr *reserved, void *context, struct task_struct *task,
                        const struct occasion *occasion, struct extent extent)
{
    struct stack_record *record = NULL;

    if (!bpf_ringbuf_reserve_dynptr(&stack_ring, sizeof(*record) + extent.size, 0, reserved))
        record = bpf_dynptr_data(reserved, 0, sizeof(*record));
    if (!record) {
        __sync_fetch_and_add(&stacks_lost, !(occasion->flags & RECORD_LISTING));
        return 0;
    }

    i64 bytes = 0;

    if (context)
        bytes = bpf_get_stack(context, record->kernel, sizeof(record->kernel), 0);
    else if (!(occasion->flags & RECORD_USER_ONLY))
        bytes = bpf_get_task_stack(task, record->kernel, sizeof(record->kernel), 0);
    record->kernel_depth = (u64)max_i64(bytes, 0) / sizeof(u64);
    record->ts = occasion->ts;
    record->since = occasion->since;
    record->weight = occasion->weight;
    record->thread = occasion->thread;
    record->state = occasion->state;
    record->flags = occasion->flags | (extent.base ? RECORD_HAS_USER : 0);
    record->base = extent.base;
    record->size = extent.size;
    record->outer_size = 0;
    /* The loader must read a new image's mappings before the process can end. */
    if ((extent.base && describe_process(record, task)) ||
        bpf_ringbuf_query(&stack_ring, BPF_RB_AVAIL_DATA) >= stack_wake_bytes)
        return BPF_RB_FORCE_WAKEUP;
    return BPF_RB_NO_WAKEUP;
}

/* Sends the stack of a thread whose memory is mapped on this CPU. */
INLINE void send_stack(void *context, struct task_struct *task, const struct occasion *occasion,
                       struct extent extent)
{
    struct copy copy;
    u64 wake = record_begin(&copy.record, context, task, occasion, extent);

    if (!wake) {
        bpf_ringbuf_discard_dynptr(&copy.record, BPF_RB_NO_WAKEUP);
        return;
    }
    copy_stack(&copy, task, extent, 0, REACH_CURRENT);
    bpf_ringbuf_submit_dynptr(&copy.record, wake);
}
