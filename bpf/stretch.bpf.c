#include "stretch.h"

/*
 * Clocks of different CPUs, and our anchoring of them, differ by less than this when all is well.
 */
#define CLOCK_NOISE_NS (100 * MICROSECOND)

INLINE void read_totals(struct task_struct *task, struct reading *reading)
{
    u64 run_delay = BPF_CORE_READ(task, sched_info.run_delay);

    reading->queued_ns = queued_total(run_delay, BPF_CORE_READ(task, sched_info.last_queued),
                                      reading->ts - clocks.rq_offset);
    reading->run_ns = (i64)BPF_CORE_READ(task, se.sum_exec_runtime);
}

/*
 * The kernel charges a running thread at each tick. This adds the time since, less what was stolen.
 */
INLINE i64 run_total_on_cpu(struct task_struct *task, struct rq *rq, i64 now)
{
    i64 clock = (i64)BPF_CORE_READ(rq, clock);
    i64 stolen = clock - (i64)BPF_CORE_READ(rq, clock_task);
    i64 charged_at = (i64)BPF_CORE_READ(task, se.exec_start);

    return (i64)BPF_CORE_READ(task, se.sum_exec_runtime) + now - clocks.rq_offset - stolen -
           charged_at;
}

__noinline int moment_read(const struct track *track, i64 now, struct moment *moment)
{
    if (!track || !moment)
        return 0;

    struct task_struct *task = track_task(track);
    struct rq *rq = BPF_CORE_READ(task, se.cfs_rq, rq);

    moment->on_cpu = BPF_CORE_READ(rq, curr) == task;
    moment->reading.ts = now;
    read_totals(task, &moment->reading);
    if (moment->on_cpu) {
        /* Twice, since a tick may come between the reads. */
        i64 first = run_total_on_cpu(task, rq, now);

        moment->reading.run_ns = max_i64(first, run_total_on_cpu(task, rq, now));
    }
    return 0;
}

/* Cuts `excess` off a stretch's end, which is run time on a CPU and queued time off one. */
__noinline int stretch_shorten(struct stretch *stretch, i64 excess)
{
    if (!stretch)
        return 0;

    i64 from_run = clamp_i64(excess, 0, stretch->run_ns);
    i64 from_queued = clamp_i64(excess - from_run, 0, stretch->queued_ns);

    stretch->run_ns -= from_run;
    stretch->queued_ns -= from_queued;
    stretch->rest_ns -= clamp_i64(excess - from_run - from_queued, 0, stretch->rest_ns);
    return 0;
}

__noinline int stretch_until(const struct thread *thread, const struct track *track,
                             const struct moment *moment, i64 ts, struct open_stretch *open)
{
    if (!thread || !track || !moment || !open)
        return 0;

    struct reading mark = track->mark;
    i64 excess = moment->reading.ts - max_i64(ts, mark.ts);
    struct stretch stretch = account_advance(&mark, &moment->reading);
    i64 throttled =
        stretch.queued_ns ? quota_taken(thread, track, stretch.queued_ns, moment->reading.ts) : 0;

    stretch_shorten(&stretch, excess);
    __builtin_memcpy(open->ns, thread->parked_ns, sizeof(open->ns));
    open->cpu = BPF_CORE_READ(track_task(track), se.cfs_rq, rq, cpu);
    open->state = track->state == STATE_RUN && !moment->on_cpu ? STATE_SLEEP : track->state;
    account_add(open->ns, &stretch, open->state, throttled);
    if (stretch.run_ns && moment->on_cpu)
        open->state = STATE_RUN;
    else if (open->state != STATE_RUN && stretch.queued_ns)
        open->state = throttled >= stretch.queued_ns ? STATE_THROTTLED : STATE_WAIT;
    return 0;
}

/*
 * Keeps what a thread had spent when the last interval ended. The iterator may not have seen it
 * yet, and would otherwise find the stretch gone.
 */
INLINE void keep_cut(struct thread *thread, const struct track *track, const struct moment *moment)
{
    i64 cut = clocks.cut_ts;
    /* A preemption is dated at the wake-up that caused it, which may be before the cut. */
    i64 beyond = max_i64(cut - max_i64(moment->reading.ts, track->mark.ts), 0);

    stretch_until(thread, track, moment, cut, &thread->at_cut);
    thread->at_cut.ns[STATE_WAIT] += beyond * moment->on_cpu;
    thread->at_cut.ns[STATE_RUN] += beyond * !moment->on_cpu;
}

__noinline int stretch_prepare(struct thread *thread, struct track *track, struct moment *moment,
                               u32 epoch)
{
    if (!track || !moment)
        return 0;
    /* A switch was missed, or the life began in the middle of one. */
    if ((track->state == STATE_RUN) != moment->on_cpu) {
        read_totals(track_task(track), &moment->reading);
        if (track->state == STATE_RUN)
            track->state = STATE_SLEEP;
    }
    if (track->mark.ts - moment->reading.ts > CLOCK_NOISE_NS)
        __sync_fetch_and_add(&shared.clamped, 1);
    if (track->epoch == epoch)
        return 0;
    if (thread)
        keep_cut(thread, track, moment);
    /* The iterator trusts at_cut once it sees the epoch, and the mark until then. */
    __sync_lock_test_and_set(&track->epoch, epoch);
    return 0;
}
