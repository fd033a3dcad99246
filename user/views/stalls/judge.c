/* Decides which part of a stretch off the CPU was a stall, and explains it. */
#include "views/stalls/finder.h"

#define KTHREADD_PID 2

/* A thread has habits after so many sleeps. */
#define SOME_SLEEPS 3
#define MANY_SLEEPS 8

/* The part of a stretch in which the thread was runnable. */
struct queued {
    i64 from;
    i64 to;
    i64 throttled_from;
    i64 throttled_ns;
};

static struct queued measure(const struct stalls *stalls, const struct track *track, i64 ts,
                             bool cut)
{
    struct queued queued = {.from = track->queued_ts, .to = ts};

    if (queued.from == UNMEASURED)
        queued.from = ts - clamp_i64(track->growth.queued_ns, 0, ts - track->began_ts);
    queued.throttled_from = queued.from;
    queued.throttled_ns = clamp_i64(track->growth.throttled_ns, 0, ts - queued.from);
    if (track->began == STATE_THROTTLED) {
        if (cut && !track->growth.queued_ns)
            queued.throttled_ns = ts - queued.from;
    } else if (UNLIKELY(queued.throttled_ns)) {
        /* The kernel says how long a quota held it, not when. The one who used it up shows that. */
        i64 seen = history_throttling(&stalls->histories[track->cpu], queued.from, ts);

        queued.throttled_from = clamp_i64(seen, queued.from, ts - queued.throttled_ns);
    }
    return queued;
}

/* Leaves the blame for a wait in stalls->blame. Nobody is blamed for throttled time. */
static void share_out(struct stalls *stalls, struct track *track, const struct queued *queued,
                      bool prominent)
{
    const struct history *history = &stalls->histories[track->cpu];
    i64 released = queued->throttled_from + queued->throttled_ns;
    i64 from = max_i64(queued->from, track->blamed_ts);

    blame_clear(&stalls->blame);
    if (UNLIKELY(track->blamed_ts != UNMEASURED)) {
        i64 throttled = clamp_i64(from - queued->throttled_from, 0, queued->throttled_ns);

        vec_free(&stalls->blame.shares);
        stalls->blame = track->blame;
        track->blame = (struct blame){0};
        blame_shrink(&stalls->blame, from - queued->from - throttled);
    }
    blame_add(&stalls->blame, &stalls->blamer, history, from, queued->throttled_from, prominent);
    blame_add(&stalls->blame, &stalls->blamer, history, max_i64(from, released), queued->to,
              prominent);
}

static void find_idle_cpu(const struct stalls *stalls, const struct track *track,
                          const struct queued *queued, struct stall *stall)
{
    for (int bit = 0; bit < 64 && track->allowed_from + bit < stalls->cpus; bit++) {
        int cpu = track->allowed_from + bit;
        const struct history *history = &stalls->histories[cpu];

        if (!(track->allowed >> bit & 1) || !history->online)
            continue;
        stall->allowed_cpus++;

        i64 idle_ns =
            history_idle(history, queued->from, queued->throttled_from) +
            history_idle(history, queued->throttled_from + queued->throttled_ns, queued->to);

        if (cpu != track->cpu && idle_ns > stall->idle_ns) {
            stall->idle_cpu = cpu;
            stall->idle_ns = idle_ns;
        }
    }
    /* The mask tells of one group of 64, and others' switches tell when their CPUs were idle. */
    if ((stalls->cpus > 64 && stall->idle_cpu < 0) ||
        (stall->allowed_cpus > 1 && !(stalls->run->has & WANT_NEIGHBOURS)))
        stall->allowed_cpus = 0;
}

/* The chain goes back to where the thread fell asleep, and stops short of the thread itself. */
static void copy_wakers(const struct track *track, struct stall *stall)
{
    if (track->began != STATE_SLEEP && track->began != STATE_BLOCKED)
        return;
    for (u32 i = 0; i < track->waker_count; i++) {
        const struct waker *waker = &track->woken_by[i];

        if (waker->ts < track->began_ts - (i ? 0 : EARLY_WAKE_NS) ||
            (waker->context == WAKE_BY_THREAD && waker->who.tid == stall->who.tid))
            break;
        stall->woken_by[stall->waker_count++] = *waker;
    }
}

static struct stall outline(const struct track *track, const struct thread *thread, i64 from,
                            i64 to)
{
    struct stall stall = {
        .id = track->id,
        .who = actor_of(&thread->who),
        .ts = to,
        .dur_ns = to - from,
        .cpu = track->cpu,
        .cut_start = track->cut_start && from == track->began_ts,
        .idle_cpu = -1,
        .stack = track->stack,
    };

    copy_wakers(track, &stall);
    return stall;
}

static void keep_wait(struct stalls *stalls, struct track *track, const struct thread *thread,
                      const struct queued *queued, i64 from, bool cut)
{
    struct stall stall = outline(track, thread, from, queued->to);

    stall.cut_start &= track->began != STATE_SLEEP;
    stall.cut_end = cut;
    stall.ns[STATE_BLOCKED] = queued->from - from;
    stall.ns[STATE_THROTTLED] = queued->throttled_ns;
    stall.ns[STATE_WAIT] = queued->to - queued->from - queued->throttled_ns;
    for (enum state state = STATE_WAIT; state < STATE_COUNT; state++) {
        if (stall.ns[state] > stall.ns[stall.state])
            stall.state = state;
    }
    blame_explain(&stalls->blame, &stall);
    find_idle_cpu(stalls, track, queued, &stall);
    worst_add(stalls->worst, &stall, VERDICT_CERTAIN);
    track->kept = true;
}

/*
 * The scheduler sees a wait for a lock and a wait for work alike. What sets them apart is what the
 * waker did meanwhile, and whether the thread always sleeps so long.
 */
static enum verdict judge_sleep(const struct stalls *stalls, const struct track *track,
                                const struct identity *who, i64 ns)
{
    const struct waker *waker = &track->woken_by[0];

    if (stalls->all_sleeps)
        return VERDICT_CERTAIN;
    if (ns < NOTABLE_NS || track->cut_start || track->queued_ts == UNMEASURED ||
        waker->context != WAKE_BY_THREAD || who->ppid == KTHREADD_PID || who->pid == KTHREADD_PID)
        return VERDICT_IDLE;

    i64 usual_ns = track->slept_ns / max_i64(track->sleeps, 1);
    bool habit = track->sleeps >= SOME_SLEEPS && ns / 2 < usual_ns;
    bool rare = track->sleeps >= MANY_SLEEPS && ns / 10 >= usual_ns;
    bool busy = track->waker_busy_ns >= ns / 2;
    bool kin = waker->who.pid == who->pid;

    if (track->waker_held_ns >= ns / 2 || (rare && (busy || kin)))
        return VERDICT_LIKELY;
    /* A program's threads may well have a habit of sleeping through its pauses. */
    if (busy && (!habit || (kin && worst_has_pauses(stalls->worst, who->pid))))
        return VERDICT_POSSIBLE;
    return VERDICT_IDLE;
}

static void end_sleep(struct stalls *stalls, struct track *track, const struct thread *thread,
                      i64 ts, bool cut)
{
    i64 ns = ts - track->began_ts;
    enum verdict verdict = judge_sleep(stalls, track, &thread->who, ns);

    track->sleeps++;
    track->slept_ns += ns;
    if (!worst_wants(stalls->worst, ns, verdict))
        return;

    struct stall stall = outline(track, thread, track->began_ts, ts);

    stall.state = STATE_SLEEP;
    stall.ns[STATE_SLEEP] = ns;
    stall.cut_end = cut;
    worst_add(stalls->worst, &stall, verdict);
    track->kept = true;
}

void stalls_judge(struct stalls *stalls, const struct thread *thread, i64 ts, bool cut)
{
    struct track *track = &stalls->tracks.items[thread->index];
    struct queued queued = measure(stalls, track, ts, cut);
    i64 from = track->began == STATE_BLOCKED ? track->began_ts : queued.from;

    if (ts - from >= NOTABLE_NS) {
        track->held_from = from;
        track->held_to = ts;
    }
    if (!thread->who.selected)
        return;
    if (track->began == STATE_SLEEP)
        end_sleep(stalls, track, thread, queued.from, cut && queued.from == ts);

    bool wanted = worst_wants(stalls->worst, ts - from, VERDICT_CERTAIN);

    share_out(stalls, track, &queued, wanted);
    delays_begin(stalls->delays, track_party(stalls, track, &thread->who));
    blame_rank(&stalls->blame, stalls->delays);
    if (queued.throttled_ns)
        delays_add(stalls->delays, PARTY_QUOTA, queued.throttled_ns, false);
    if (wanted)
        keep_wait(stalls, track, thread, &queued, from, cut);
}
