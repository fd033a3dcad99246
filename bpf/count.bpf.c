/* The one hot hook of `stat`: each switch closes two stretches and adds them to this CPU's slots.
 */
#include "slots.h"
#include "switch.h"

/* Parks a stretch when there is no slot. Otherwise `spent` takes back what was parked. */
__noinline int park(struct thread *thread, struct track *track, struct open_stretch *spent,
                    bool has_slot)
{
    if (!thread || !track || !spent)
        return 0;
    for (int state = 0; state < STATE_COUNT; state++) {
        spent->ns[state] += thread->parked_ns[state];
        thread->parked_ns[state] = has_slot ? 0 : spent->ns[state];
    }
    track->parked = !has_slot;
    return 0;
}

INLINE struct slot *add_stretch(struct task_struct *task, struct track *track, enum state began,
                                const struct stretch *stretch, i64 throttled_ns, u32 epoch)
{
    struct slot *slot = slot_for(track->id, epoch);

    if (LIKELY(slot && !track->parked)) {
        account_add(slot->ns, stretch, began, throttled_ns);
        return slot;
    }

    struct open_stretch spent = {0};

    account_add(spent.ns, stretch, began, throttled_ns);
    park(thread_of(task), track, &spent, slot != NULL);
    for (int state = 0; slot && state < STATE_COUNT; state++)
        slot->ns[state] += spent.ns[state];
    return slot;
}

INLINE i64 stretch_length(const struct stretch *stretch)
{
    return stretch->run_ns + stretch->queued_ns + stretch->rest_ns;
}

/* Counts are the growth of the kernel's own, so they match it even across a missed switch. */
INLINE u32 growth(u32 *seen, u32 total)
{
    u32 grown = total - *seen;

    *seen = total;
    return grown;
}

INLINE void count_out(struct task_struct *prev, struct track *track, enum state state, i64 now,
                      u32 epoch)
{
    struct stretch stretch = close_run(prev, track, now, epoch);
    struct slot *slot = add_stretch(prev, track, track->state, &stretch, 0, epoch);

    if (LIKELY(slot)) {
        slot->voluntary += growth(&track->voluntary, prev->nvcsw);
        slot->involuntary += growth(&track->involuntary, prev->nivcsw);
        if (settings.histograms)
            slot_sample(slot, HISTOGRAM_SLICE, stretch_length(&stretch));
    }
    leave_cpu(prev, track, state, now);
    if (UNLIKELY(state == STATE_DEAD))
        life_bury(thread_of(prev), track, track->mark.ts);
}

INLINE void count_in(struct task_struct *next, struct track *track, i64 now, i64 rq_clock,
                     u32 epoch)
{
    struct stretch stretch = close_off(next, track, now, rq_clock, epoch);
    i64 throttled = throttled_part(next, track, &stretch, now);
    i64 wait = stretch_wait(&stretch, track->state, throttled);
    struct slot *slot = add_stretch(next, track, track->state, &stretch, throttled, epoch);

    enter_cpu(track);
    if (UNLIKELY(!slot)) {
        __sync_fetch_and_add(&shared.lost_waits, 1);
        return;
    }
    slot->migrations += growth(&track->migrations, next->se.nr_migrations);
    slot_sample(slot, HISTOGRAM_WAIT, wait);
    if (wait > slot->wait_max_ns)
        slot->wait_max_ns = wait;
    if (settings.histograms)
        slot_sample(slot, HISTOGRAM_OFF, stretch_length(&stretch));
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

SEC("tp_btf/sched_switch")
int BPF_PROG(count_switch, bool preempt, struct task_struct *prev, struct task_struct *next,
             unsigned int prev_state)
{
    u32 sides = filter_sides(prev->pid, next->pid);
    bool idle_edge = settings.idle && (!prev->pid || !next->pid);

    if (!sides && !idle_edge)
        return 0;

    /* The scheduler has read the clock already, and its own totals are on this one. */
    i64 rq_clock = (i64)next->se.cfs_rq->rq->clock;
    i64 now = rq_clock + clocks.rq_offset;
    u32 epoch = READ_ONCE(clocks.epoch);

    if (idle_edge)
        count_idle(!prev->pid, now, epoch);

    struct track *track = sides & SIDE_PREV ? confirm(prev) : NULL;

    if (settings.counters && sides)
        slot_count_events(track ? track->id : 0, epoch);
    if (track)
        count_out(prev, track, leaving_state(prev, preempt, prev_state), now, epoch);
    track = sides & SIDE_NEXT ? confirm(next) : NULL;
    if (track)
        count_in(next, track, now, rq_clock, epoch);
    return 0;
}
