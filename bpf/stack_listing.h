/*
 * Listing the code that the current process has mapped. The helpers that find mappings can lock
 * them only once in an interrupt, so this reads the kernel's tree itself, and checks what it finds.
 */
#pragma once

#include "stack_copy.h"

/* A process with more has lived long enough to map them. */
#define MOST_MAPPINGS 256

#define MOST_PATH_STEPS 24

/* A node of a maple tree is a word, its pivots, and one more slot. A pointer to it has its type. */
#define MAPLE_DEPTH 4
#define MAPLE_NODE_BYTES 256
#define MAPLE_TYPE(pointer) ((pointer) >> 3 & 0xf)
#define MAPLE_LEAF 1
#define MAPLE_WITH_GAPS 3
#define MAPLE_PIVOTS 15
#define MAPLE_PIVOTS_WITH_GAPS 9

/* Linux 6.1 verifies one round of a loop, and would drop what its first values make dead code. */
extern u64 stack_opaque_zero;

struct lister {
    struct bpf_dynptr record;
    u64 address; /* the first that has not been looked at */
    u64 entry;   /* on the way down the tree, a node; then the mapping at `address`, or 0 */
    u64 last;    /* the last address that `entry` covers */
    u32 count;
    /* On the way from a file to the root. */
    struct dentry *dentry;
    struct mount *mount;
};

INLINE u64 kernel_word(u64 address)
{
    u64 word;

    bpf_probe_read_kernel(&word, sizeof(word), (void *)address); // NOLINT(*-no-int-to-ptr)
    return word;
}

static long descend(u32 depth, struct lister *lister)
{
    u64 type = MAPLE_TYPE(lister->entry);
    u64 pivots = (lister->entry & -MAPLE_NODE_BYTES) + sizeof(u64);
    u64 count = type == MAPLE_WITH_GAPS ? MAPLE_PIVOTS_WITH_GAPS : MAPLE_PIVOTS;
    u64 slot = 0;

    for (; slot < count; slot++) {
        u64 pivot = kernel_word(pivots + slot * sizeof(u64));

        if (pivot >= lister->address)
            lister->last = pivot;
        if (pivot >= lister->address || !pivot)
            break;
    }
    lister->entry = kernel_word(pivots + (count + slot) * sizeof(u64));
    return type == MAPLE_LEAF;
}

INLINE struct listed_area *next_area(struct lister *lister)
{
    const u32 first = sizeof(struct stack_record) + offsetof(struct code_listing, areas);

    return bpf_dynptr_data(&lister->record, first + lister->count * sizeof(struct listed_area),
                           sizeof(struct listed_area));
}

static long climb(u32 step, struct lister *lister)
{
    struct listed_area *area = next_area(lister);
    struct dentry *dentry = lister->dentry;
    struct mount *mount = lister->mount;

    if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
        lister->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
        lister->mount = BPF_CORE_READ(mount, mnt_parent);
        return lister->mount == mount;
    }

    u64 at = area ? area->path_size : LISTED_PATH_BYTES;

    PIN(at);
    if (!area || at >= LISTED_PATH_BYTES)
        return 1;
    area->path_size += max_i64(bpf_probe_read_kernel_str(area->path + at, LISTED_PATH_BYTES,
                                                         BPF_CORE_READ(dentry, d_name.name)),
                               0);
    lister->dentry = BPF_CORE_READ(dentry, d_parent);
    return lister->dentry == dentry;
}

INLINE void list_area(struct lister *lister, struct listed_area *area, struct vm_area_struct *vma,
                      struct mm_struct *mm)
{
    struct file *file = BPF_CORE_READ(vma, vm_file);

    area->start = BPF_CORE_READ(vma, vm_start);
    area->end = BPF_CORE_READ(vma, vm_end);
    area->offset = file ? BPF_CORE_READ(vma, vm_pgoff) * PAGE_BYTES : 0;
    area->is_vdso = area->start == (u64)mm->context.vdso;
    area->inode = area->path_size = 0;
    if (file) {
        area->inode = BPF_CORE_READ(file, f_inode, i_ino);
        area->file_size = BPF_CORE_READ(file, f_inode, i_size);
        lister->dentry = BPF_CORE_READ(file, f_path.dentry);
        lister->mount =
            (void *)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(struct mount, mnt);
        bpf_loop(MOST_PATH_STEPS, climb, lister, 0);
    }
    lister->count++;
}

/* Looks at one mapping, or one gap. */
static long list_next(u32 index, struct lister *lister)
{
    struct mm_struct *mm = bpf_get_current_task_btf()->mm;

    lister->entry = (u64)BPF_CORE_READ(mm, mm_mt.ma_root);
    lister->last = -1ULL;
    bpf_loop(MAPLE_DEPTH, descend, lister, 0);

    struct vm_area_struct *vma = (void *)lister->entry; // NOLINT(performance-no-int-to-ptr)
    struct listed_area *area = next_area(lister);

    if (!area)
        return 1;
    if (vma && BPF_CORE_READ(vma, vm_mm) == mm && (BPF_CORE_READ(vma, vm_flags) & VM_EXEC))
        list_area(lister, area, vma, mm);
    lister->address = lister->last + 1;
    return !lister->address;
}

/* Once for each image. A forked process has its parent to fall back on. */
INLINE void send_listing(struct task_struct *task, const struct occasion *sample)
{
    struct process_cell *cell = cell_of(task);

    /* Before Linux 6.1, mappings are in another kind of tree. */
    if (!bpf_core_field_exists(struct mm_struct, mm_mt))
        return;
    if (!cell || !has_user_stack(task) || task->mm->map_count > MOST_MAPPINGS ||
        (task->group_leader->flags & PF_FORKNOEXEC) ||
        cell->listed == image_id(task) + image_version(task, cell))
        return;
    cell->listed = image_id(task) + image_version(task, cell);

    struct occasion occasion = {sample->ts, .flags = RECORD_LISTING | RECORD_USER_ONLY};
    struct lister lister;
    u64 wake = record_begin(&lister.record, NULL, task, &occasion,
                            (struct extent){user_sp(task), sizeof(struct code_listing)});

    if (!wake) {
        bpf_ringbuf_discard_dynptr(&lister.record, BPF_RB_NO_WAKEUP);
        return;
    }
    lister.address = lister.entry = lister.last = lister.count = stack_opaque_zero;
    lister.dentry = NULL;
    lister.mount = NULL;
    bpf_loop(2 * MOST_MAPPINGS + 1, list_next, &lister, 0);

    struct listed_area *unused = next_area(&lister);
    i32 *ppid = bpf_dynptr_data(&lister.record, sizeof(struct stack_record), sizeof(*ppid));

    if (ppid)
        *ppid = visible_pid(task->real_parent);
    if (unused)
        unused->end = 0;
    bpf_ringbuf_submit_dynptr(&lister.record, wake);
}
