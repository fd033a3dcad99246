/*
 * A life is the time for which a thread is accounted for under one selection and one cgroup. These
 * begin it, describe it to the loader, and end it.
 */
#pragma once

#include "filter.h"
#include "pidns.h"
#include "stretch.h"

static __noinline __attribute__((unused)) int life_describe(struct task_struct *task,
                                                            const struct thread *thread,
                                                            const struct track *track,
                                                            struct thread_message *message)
{
    *message = (struct thread_message){
        .head = {MESSAGE_THREAD, sizeof(*message)},
        .selected = track->selected,
        .id = thread->id,
        .life = track->id,
        .cgroup = thread->cgroup,
        .began_ts = thread->began_ts,
        .pid = thread->pid,
        .tid = thread->tid,
        .ppid = settings.timeline ? visible_pid(task->real_parent) : 0,
        .uid = task->real_cred->euid.val,
        .epoch = track->epoch,
        .cpu = (i32)bpf_get_smp_processor_id(),
        .at_cut = thread->at_cut,
        .at_end.cpu = task->se.cfs_rq->rq->cpu,
        .at_end.state = track->watched ? track->state : STATE_UNKNOWN,
    };
    __builtin_memcpy(message->comm, task->comm, COMM_SIZE);
    __builtin_memcpy(message->process, task->group_leader->comm, COMM_SIZE);
    return 0;
}

INLINE void life_tell(struct thread_message *message, enum thread_news news, i64 ts)
{
    message->news = news;
    message->ts = ts;
    if (shared.started && !message_send(message, sizeof(*message)))
        __sync_fetch_and_add(&shared.lost_threads, 1);
}

/* Whether this caller is the one to end the life. */
INLINE bool life_claim_end(struct thread *thread)
{
    return __sync_lock_test_and_set(&thread->living, 0);
}

/* Gives back the life's bit and its entry of `tracks`. */
INLINE void life_release(struct thread *thread, struct track *track)
{
    bool selected = track->selected;

    bit_release(thread);
    track->watched = track->selected = false;
    __sync_lock_test_and_set(&track->task, 0);
    if (selected && __sync_fetch_and_add(&shared.selected, -1) == 1 && shared.ends_with_targets)
        message_urge(MESSAGE_TARGETS_GONE);
}
