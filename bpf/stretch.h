/* Reading a thread's clocks, and the stretch that it has not closed with a switch yet. */
#pragma once

#include "quota.h"

/* The kernel adds a wait to run_delay only when it ends, which is after the switch tracepoint. */
INLINE i64 queued_total(struct task_struct *task, i64 rq_clock)
{
    i64 since = (i64)task->sched_info.last_queued;

    return (i64)task->sched_info.run_delay + (since ? rq_clock - since : 0);
}

/* The kernel charges a running thread at each tick. This adds the time since, less what was stolen.
 */
INLINE i64 run_total_on_cpu(struct task_struct *task, struct rq *rq, i64 rq_clock)
{
    i64 stolen = (i64)(READ_ONCE(rq->clock) - READ_ONCE(rq->clock_task));
    i64 charged_at = (i64)READ_ONCE(task->se.exec_start);

    return (i64)READ_ONCE(task->se.sum_exec_runtime) + rq_clock - stolen - charged_at;
}

/* A reading of any task, at any time. */
static __noinline __attribute__((unused)) bool read_task(struct task_struct *task, i64 now,
                                                         struct reading *reading)
{
    struct rq *rq = task->se.cfs_rq->rq;
    i64 rq_clock = now - clocks.rq_offset;
    bool on_cpu = (u64)rq->curr == (u64)task;

    reading->ts = now;
    reading->queued_ns = queued_total(task, rq_clock);
    reading->run_ns = (i64)task->se.sum_exec_runtime;
    if (on_cpu) {
        /* Twice, since a tick may come between the reads. */
        i64 first = run_total_on_cpu(task, rq, rq_clock);

        reading->run_ns = max_i64(first, run_total_on_cpu(task, rq, rq_clock));
    }
    return on_cpu;
}

/* In stretch.bpf.c. Cuts a stretch off `excess` before its end, and says how it was spent. */
int stretch_describe(const struct stretch *whole, u32 began, i64 throttled_ns, i64 excess,
                     struct open_stretch *open);

/* A moment in a thread's open stretch, and a reading taken then or later. */
struct moment {
    i64 ts;
    struct reading reading;
    bool on_cpu; /* up to the reading */
};

/* What a thread had spent at a moment since `track`'s mark, with what is parked. It changes
 * nothing. */
static __noinline __attribute__((unused)) int
stretch_until(struct task_struct *task, const struct thread *thread, const struct track *track,
              const struct moment *moment, struct open_stretch *open)
{
    struct reading mark = track->mark;
    i64 excess = moment->reading.ts - max_i64(moment->ts, mark.ts);
    struct stretch stretch = account_advance(&mark, &moment->reading);
    u32 began = track->state == STATE_RUN && !moment->on_cpu ? STATE_SLEEP : track->state;
    i64 throttled = quota_taken(task, track, stretch.queued_ns, moment->reading.ts);

    __builtin_memcpy(open->ns, thread->parked_ns, sizeof(open->ns));
    open->cpu = task->se.cfs_rq->rq->cpu;
    return stretch_describe(&stretch, began, throttled, excess, open);
}

/*
 * At a thread's first switch of an interval, keeps what it had spent when the last one ended. The
 * iterator may not have seen it yet, and would otherwise find the stretch gone.
 */
static __noinline __attribute__((unused)) int
stretch_keep_cut(struct task_struct *task, struct track *track, struct moment *moment, u32 epoch)
{
    struct thread *thread = thread_of(task);

    moment->ts = clocks.cut_ts;
    if (thread) {
        stretch_until(task, thread, track, moment, &thread->at_cut);
        /* A preemption is dated at the wake-up that caused it, which may be before the cut. */
        thread->at_cut.ns[moment->on_cpu ? STATE_WAIT : STATE_RUN] +=
            max_i64(moment->ts - max_i64(moment->reading.ts, track->mark.ts), 0);
    }
    /* The iterator trusts at_cut once it sees the epoch, and the mark until then. */
    __sync_lock_test_and_set(&track->epoch, epoch);
    return 0;
}
