/*
 * The one hot hook of `stat`: each switch closes two stretches and adds them to this CPU's slots.
 * A routine switch makes no call, not even to a helper, on kernels that inline map look-ups.
 */
#include "slots.h"
#include "switch.h"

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

/* The arguments of the tracepoint, and its time. */
struct switching {
    const u64 *arguments;
    i64 rq_clock;
    i64 now;
    u32 epoch;
};

/* The scheduler has read the clock already, and its own totals are on this one. */
INLINE struct switching switching_now(const u64 *arguments)
{
    i64 rq_clock = (i64)NEXT(arguments)->se.cfs_rq->rq->clock;

    return (struct switching){arguments, rq_clock, rq_clock + clocks.rq_offset,
                              READ_ONCE(clocks.epoch)};
}

/* is_routine(), for a thread that also has its slot, no parked time and no mark of a quota. */
INLINE bool is_plain(const struct switching *at, const struct track *track, const struct slot *slot,
                     enum state state)
{
    return slot && slot_serves(slot, track->id, at->epoch) &&
           track->condition == (struct track){.epoch = at->epoch, .state = state}.condition &&
           at->now >= track->mark.ts;
}

/* These two count a routine switch. For any other, they do nothing and return false. */
INLINE bool count_out(const struct switching *at, struct track *track, struct slot *slot,
                      bool histograms)
{
    struct task_struct *prev = PREV(at->arguments);

    if (!is_plain(at, track, slot, STATE_RUN) || at->arguments[3] & TASK_DEAD ||
        quota_matters(prev))
        return false;

    struct moment moment = moment_leaving(prev, track, at->now);
    struct stretch stretch = account_advance(&track->mark, &moment.reading);

    add_run(slot, track, &stretch, STATE_RUN, prev->nvcsw, prev->nivcsw, histograms);
    track->state = leaving_state(prev, at->arguments[0], at->arguments[3], false);
    return true;
}

INLINE bool count_in(const struct switching *at, struct track *track, struct slot *slot,
                     bool histograms)
{
    struct task_struct *next = NEXT(at->arguments);

    if (!is_plain(at, track, slot, track->state) || track->state == STATE_RUN ||
        quota_stops_queue(next))
        return false;

    struct moment moment = moment_arriving(next, track, at->now, at->rq_clock);
    struct stretch stretch = account_advance(&track->mark, &moment.reading);

    add_off(slot, track, &stretch, 0, next->se.nr_migrations, histograms);
    track->state = STATE_RUN;
    return true;
}

INLINE void count_unusual_out(const struct switching *at, struct track *track)
{
    struct task_struct *prev = PREV(at->arguments);
    struct thread *thread = thread_of(prev);

    count_missed(thread, track, at->epoch);

    struct moment moment = moment_leaving(prev, track, at->now);

    count_any(thread, track, &moment, at->epoch);
    leave_cpu(prev, track,
              leaving_state(prev, at->arguments[0], at->arguments[3], quota_holds(prev)), at->now);
    if (track->state == STATE_DEAD)
        life_bury(thread, track, track->mark.ts);
}

INLINE void count_unusual_in(const struct switching *at, struct track *track)
{
    struct moment moment = moment_arriving(NEXT(at->arguments), track, at->now, at->rq_clock);

    count_any(thread_of(NEXT(at->arguments)), track, &moment, at->epoch);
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

/* Counts these sides of any switch. */
static __noinline int count_sides(const u64 *arguments, u32 sides)
{
    struct switching at = switching_now(arguments);
    struct track *track = sides & SIDE_PREV ? confirm(PREV(arguments)) : NULL;

    if (settings.counters)
        slot_count_events(track ? track->id : 0, at.epoch);
    if (track && !count_out(&at, track, slot_entry(track->id), settings.histograms))
        count_unusual_out(&at, track);
    track = sides & SIDE_NEXT ? confirm(NEXT(arguments)) : NULL;
    if (track && !count_in(&at, track, slot_claim(track->id, at.epoch), settings.histograms))
        count_unusual_in(&at, track);
    return 0;
}

/*
 * The same for the usual case, in a straight line; returns the sides that are left. The compiler
 * cannot move rare branches aside in BPF, and the hook runs from a cold instruction cache, where
 * each jump costs.
 */
INLINE u32 count_sides_quickly(const u64 *arguments, u32 sides)
{
    struct switching at = switching_now(arguments);
    u32 tid = PREV(arguments)->pid;

    if (sides & SIDE_PREV && tid) {
        struct track *track = track_entry(tid);

        if (!track_is_of(track, PREV(arguments)) ||
            !count_out(&at, track, slot_entry(track->id), false))
            return sides;
    }
    sides &= SIDE_NEXT;
    tid = NEXT(arguments)->pid;
    if (sides && tid) {
        struct track *track = track_entry(tid);

        if (!track_is_of(track, NEXT(arguments)) ||
            !count_in(&at, track, slot_entry(track->id), false))
            return sides;
    }
    return 0;
}

/* The loader attaches one of these three. */
SEC("tp_btf/sched_switch")
int count_all(u64 *arguments)
{
    u32 sides = count_sides_quickly(arguments, SIDE_PREV | SIDE_NEXT);

    return sides ? count_sides(arguments, sides) : 0;
}

/* Apart, so that a switch which the bitmap rules out saves no registers and jumps over no code. */
static __noinline u32 count_selected_sides(const u64 *arguments, u32 sides)
{
    return count_sides_quickly(arguments, sides);
}

SEC("tp_btf/sched_switch")
int count_selected(u64 *arguments)
{
    u32 sides = filter_sides(arguments);

    /* In turn, not nested: Linux 6.1 gives a whole chain of calls 512 bytes of stack. */
    if (sides)
        sides = count_selected_sides(arguments, sides);
    return sides ? count_sides(arguments, sides) : 0;
}

/* With idle time, more histograms or perf events. */
SEC("tp_btf/sched_switch")
int count_more(u64 *arguments)
{
    u32 prev_tid = PREV(arguments)->pid;
    u32 next_tid = NEXT(arguments)->pid;
    u32 sides = settings.filtering ? filter_sides(arguments) : SIDE_PREV | SIDE_NEXT;

    if (settings.idle && (!prev_tid || !next_tid)) {
        struct switching at = switching_now(arguments);

        count_idle(!prev_tid, at.now, at.epoch);
    }
    return sides ? count_sides(arguments, sides) : 0;
}
