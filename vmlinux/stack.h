/* The kernel types that only the stack programs read. */
#pragma once

#include "kernel.h"

#define PF_IO_WORKER 0x10
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000

#define VM_EXEC 0x4

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* The context of a perf_event program is a fixed interface, and is not relocated. */
struct bpf_perf_event_data {
    u64 regs[21];
    u64 sample_period;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct maple_tree {
    void *ma_root;
};

struct mm_struct {
    struct maple_tree mm_mt;
    int map_count;
    struct {
        void *vdso;
    } context;
    unsigned long exec_vm;
    unsigned long end_code;
    unsigned long start_stack;
};

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct inode {
    unsigned long i_ino;
    long long i_size;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
};

struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_end;
    struct mm_struct *vm_mm;
    unsigned long vm_flags;
    unsigned long vm_pgoff;
    struct file *vm_file;
};

struct thread_struct {
    unsigned long fsbase;
};

struct task_struct___stack {
    u64 self_exec_id;
    unsigned long sas_ss_sp;
    unsigned long sas_ss_size;
    struct thread_struct thread;
};

struct pt_regs {
    unsigned long r14;
    unsigned long r10;
    unsigned long dx;
    unsigned long sp;
};

#pragma clang attribute pop
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
