/*
 * The one hot hook of `stat`: each switch closes two stretches and adds them to this CPU's slots.
 * A routine switch makes no call, not even to a helper, on kernels that inline map look-ups.
 */
#include "slots.h"
#include "switch.h"

/* The settings that the hook looks at. They are constants in its two plain forms. */
struct features {
    bool filtering;
    bool idle;
    bool histograms;
    bool counters;
};

INLINE i64 stretch_length(const struct stretch *stretch)
{
    return stretch->run_ns + stretch->queued_ns + stretch->rest_ns;
}

INLINE void add_run(struct slot *slot, struct track *track, const struct stretch *stretch,
                    enum state began, u32 voluntary, u32 involuntary, bool histograms)
{
    account_add(slot->ns, stretch, began, 0);
    slot->voluntary += growth(&track->voluntary, voluntary);
    slot->involuntary += growth(&track->involuntary, involuntary);
    if (histograms)
        slot_sample(slot, track, HISTOGRAM_SLICE,
                    began == STATE_RUN ? stretch_length(stretch) : stretch->run_ns);
}

INLINE void add_off(struct slot *slot, struct track *track, const struct stretch *stretch,
                    i64 throttled_ns, u32 migrations, bool histograms)
{
    i64 wait = stretch_wait(stretch, track->state, throttled_ns);

    account_add(slot->ns, stretch, track->state, throttled_ns);
    slot->migrations += growth(&track->migrations, migrations);
    if (UNLIKELY(wait > slot->wait_max_ns))
        slot->wait_max_ns = wait;
    slot_sample(slot, track, HISTOGRAM_WAIT, wait);
    if (histograms)
        slot_sample(slot, track, HISTOGRAM_OFF, stretch_length(stretch));
}

/* Closes a stretch of either kind, whatever is unusual about it. */
__noinline int count_any(struct thread *thread, struct track *track, struct moment *moment,
                         u32 epoch)
{
    if (!track || !moment)
        return 0;
    stretch_prepare(thread, track, moment, epoch);

    struct task_struct *task = track_task(track);
    struct stretch stretch = account_advance(&track->mark, &moment->reading);
    i64 throttled = throttled_part(thread, track, &stretch);
    struct slot *slot = slot_claim(track->id, epoch);

    if (!slot) {
        __sync_fetch_and_add(&shared.lost_waits, !moment->on_cpu);
        if (thread) {
            account_add(thread->parked_ns, &stretch, track->state, throttled);
            track->parked = true;
        }
        return 0;
    }
    if (track->parked && thread) {
        for (int state = 0; state < STATE_COUNT; state++) {
            slot->ns[state] += thread->parked_ns[state];
            thread->parked_ns[state] = 0;
        }
        track->parked = false;
    }
    if (moment->on_cpu)
        add_run(slot, track, &stretch, track->state, BPF_CORE_READ(task, nvcsw),
                BPF_CORE_READ(task, nivcsw), settings.histograms);
    else
        add_off(slot, track, &stretch, throttled, BPF_CORE_READ(task, se.nr_migrations),
                settings.histograms);
    return 0;
}

__noinline int count_missed(struct thread *thread, struct track *track, u32 epoch)
{
    struct moment moment;

    if (track && moment_missed(track, &moment)) {
        /* Its run began before the cut, so the wait belongs to the interval before. */
        if (track->epoch != epoch && moment.reading.ts < clocks.cut_ts)
            return 0;
        count_any(thread, track, &moment, epoch);
        enter_cpu(track);
    }
    return 0;
}

INLINE void count_out(struct task_struct *prev, struct track *track, i64 now, u32 epoch,
                      bool histograms)
{
    struct slot *slot = slot_find(track->id, epoch);
    struct moment moment = moment_leaving(prev, track, now);

    if (LIKELY(slot) && is_routine(track, &moment, epoch) && LIKELY(!track->parked)) {
        struct stretch stretch = account_advance(&track->mark, &moment.reading);

        add_run(slot, track, &stretch, STATE_RUN, prev->nvcsw, prev->nivcsw, histograms);
        return;
    }

    struct thread *thread = thread_of(prev);

    count_missed(thread, track, epoch);

    struct moment unusual = moment_leaving(prev, track, now);

    count_any(thread, track, &unusual, epoch);
}

INLINE void count_in(struct task_struct *next, struct track *track, i64 now, i64 rq_clock,
                     u32 epoch, bool histograms)
{
    struct slot *slot = slot_claim(track->id, epoch);
    struct moment moment = moment_arriving(next, track, now, rq_clock);

    if (LIKELY(slot) && is_routine(track, &moment, epoch) && LIKELY(!track->parked) &&
        LIKELY(!quota_may_have_taken(next, track))) {
        struct stretch stretch = account_advance(&track->mark, &moment.reading);

        add_off(slot, track, &stretch, 0, next->se.nr_migrations, histograms);
    } else {
        struct moment unusual = moment;

        count_any(thread_of(next), track, &unusual, epoch);
    }
    enter_cpu(track);
}

INLINE void count_idle(bool was_idle, i64 now, u32 epoch)
{
    struct cpu *cpu = this_cpu();

    if (!cpu)
        return;
    idle_roll(cpu, was_idle, epoch);
    if (was_idle)
        cpu->idle_ns += max_i64(now - cpu->idle_since, 0);
    cpu->idle_since = max_i64(now, cpu->idle_since);
}

INLINE int count(const u64 *arguments, struct features with)
{
    struct task_struct *prev = (struct task_struct *)arguments[1];
    struct task_struct *next = (struct task_struct *)arguments[2];
    u32 sides = with.filtering ? filter_sides(prev->pid, next->pid) : SIDE_PREV | SIDE_NEXT;
    bool idle_edge = with.idle && (!prev->pid || !next->pid);

    if (LIKELY(!sides && !idle_edge))
        return 0;

    /* The scheduler has read the clock already, and its own totals are on this one. */
    i64 rq_clock = (i64)next->se.cfs_rq->rq->clock;
    i64 now = rq_clock + clocks.rq_offset;
    u32 epoch = READ_ONCE(clocks.epoch);

    if (idle_edge)
        count_idle(!prev->pid, now, epoch);

    struct track *track = sides & SIDE_PREV ? confirm(prev, with.filtering) : NULL;

    if (with.counters && sides)
        slot_count_events(track ? track->id : 0, epoch);
    if (LIKELY(track)) {
        count_out(prev, track, now, epoch, with.histograms);

        enum state state = leaving_state(prev, arguments[0], arguments[3]);

        leave_cpu(prev, track, state, now);
        if (UNLIKELY(state == STATE_DEAD))
            life_bury(thread_of(prev), track, track->mark.ts);
    }
    track = sides & SIDE_NEXT ? confirm(next, with.filtering) : NULL;
    if (LIKELY(track))
        count_in(next, track, now, rq_clock, epoch, with.histograms);
    return 0;
}

/* The arguments are: preempt, prev, next, prev_state. The loader picks one of the three forms. */
SEC("tp_btf/sched_switch")
int count_all(u64 *arguments)
{
    return count(arguments, (struct features){0});
}

SEC("tp_btf/sched_switch")
int count_selected(u64 *arguments)
{
    return count(arguments, (struct features){.filtering = true});
}

SEC("tp_btf/sched_switch")
int count_more(u64 *arguments)
{
    return count(arguments, (struct features){settings.filtering, settings.idle,
                                              settings.histograms, settings.counters != 0});
}
