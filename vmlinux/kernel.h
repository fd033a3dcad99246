/*
 * The kernel types that the core reads, with only the members that it reads. CO-RE finds each by
 * name when the object is loaded. A ___suffix declares another shape of the same kernel type.
 */
#pragma once

#include <linux/bpf.h>

#include "types.h"

#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_DEAD 0x80
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400
#define TASK_RTLOCK_WAIT 0x1000

#define PF_EXITING 0x4

/* A part of preempt_count. The one for hard interrupts has moved: see settings.hardirq_mask. */
#define SERVING_SOFTIRQ 0x100

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
    struct list_head *next;
};

struct hrtimer {
    i64 _softexpires;
};

struct cfs_bandwidth {
    i64 period;
    struct hrtimer period_timer;
};

struct task_group {
    struct cfs_bandwidth cfs_bandwidth;
};

struct rq {
    struct task_struct *curr;
    u64 clock;
    u64 clock_task;
    u64 clock_pelt;
    unsigned long lost_idle_time;
    int cpu;
};

struct cfs_rq {
    struct rq *rq;
    struct task_group *tg;
    int runtime_enabled;
    int throttle_count;
    u64 throttled_clock_pelt;
    u64 throttled_clock_pelt_time;
    u64 throttled_clock_self; /* since 6.6 */
    u64 throttled_clock_self_time;
};

struct sched_entity {
    u64 exec_start;
    u64 sum_exec_runtime;
    u64 nr_migrations;
    struct sched_entity *parent;
    struct cfs_rq *cfs_rq;
};

struct sched_info {
    u64 run_delay;
    u64 last_arrival;
    u64 last_queued;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

typedef struct {
    u32 val;
} kuid_t;

struct cred {
    kuid_t euid;
};

struct kernfs_node {
    const char *name;
    u64 id;
};

struct cgroup_subsys_state {
    struct cgroup_subsys_state *parent;
};

struct cgroup_root {
    int hierarchy_id;
};

struct cgroup {
    struct cgroup_subsys_state self; /* always the first member */
    struct kernfs_node *kn;
    struct cgroup_root *root;
};

struct css_set {
    struct cgroup *dfl_cgrp;
    struct list_head cgrp_links;
};

struct cgrp_cset_link {
    struct cgroup *cgrp;
    struct list_head cgrp_link;
};

struct signal_struct {
    int nr_threads;
};

struct thread_info {
    u64 preempt_count; /* not on x86, which keeps it for each CPU */
};

struct task_struct {
    struct thread_info thread_info;
    unsigned int __state;
    unsigned int flags;
    struct sched_entity se;
    bool throttled; /* since 6.18 */
    const struct cpumask *cpus_ptr;
    struct sched_info sched_info;
    struct mm_struct *mm;
    unsigned int in_execve : 1;
    int pid;
    int tgid;
    struct task_struct *real_parent;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    unsigned long nvcsw;
    unsigned long nivcsw;
    u64 start_time;
    const struct cred *real_cred;
    char comm[COMM_SIZE];
    struct signal_struct *signal;
    struct css_set *cgroups;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
