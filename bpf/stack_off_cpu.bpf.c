/*
 * The stacks of threads off the CPU.
 *
 * A user stack can be read only as its thread leaves, and whether the stretch is long is known only
 * when it returns. So a thread's stack is sent as it leaves, unless its last stretches were short.
 * Then the bytes are only stashed, which is cheap. On its return a long stretch sends them, with
 * the kernel stack, which is still in place; a short one does so by chance.
 */
#include "stack_stash.h"

/* After this many short stretches in a row, the next is expected to be short too. */
#define SHORT_STREAK 3

/* thread->stack_mark: one word, so that the sweep can replace it only if nothing has changed. */
union mark {
    struct {
        u64 stash : 8;
        u64 sent : 1;
        u64 streak : 2;
        u64 state : 3;
        u64 left : 50; /* the low bits of the time at which it left the CPU */
    };
    u64 word;
};

#define MARK_TIME(ns) ((u64)(ns) & ((1ULL << 50) - 1))

/* Some thread may be asleep on a stash. The loader clears this. */
bool stack_sweep_wanted;

INLINE struct track *selected_track(struct task_struct *task)
{
    struct track *track = may_be_watched(task->pid) ? track_of(task) : NULL;

    return track && track->selected ? track : NULL;
}

INLINE struct occasion on_leaving(const struct track *track)
{
    return (struct occasion){track->mark.ts + 1, track->mark.ts, 1, track->id, track->state};
}

/* One in N, where N of them would make a long stretch; 0 for the others. */
INLINE i64 draw_weight(u32 length)
{
    u32 n = (LONG_STRETCH_NS + length) / (length + 1);

    return bpf_get_prandom_u32() % n ? 0 : n;
}

/* Ends a thread's stretch at `ts`. Returns how many short ones it has now had in a row. */
INLINE u32 end_stretch(struct task_struct *task, struct thread *thread, u64 id, i64 ts, u8 flags)
{
    union mark mark = {.word = __sync_lock_test_and_set(&thread->stack_mark, 0)};
    i64 length = (i64)MARK_TIME(ts - mark.left);
    bool is_short = length < LONG_STRETCH_NS;

    if (mark.stash != NO_STASH) {
        struct occasion occasion = {
            ts - 1, ts - length, is_short ? draw_weight(length) : 1, id, mark.state, flags,
        };

        if (occasion.weight)
            stash_send(mark.stash, task, &occasion);
        stash_release(mark.stash);
    }
    return is_short ? mark.streak + (mark.streak < SHORT_STREAK) : 0;
}

static __noinline int come_back(struct task_struct *task, struct track *track)
{
    struct thread *thread = thread_of(task);

    if (thread) {
        union mark mark = {.streak = end_stretch(task, thread, track->id, track->mark.ts, 0)};

        thread->stack_mark = mark.word;
    }
    return 0;
}

/* The kernel skips the hooks for some switches. Of a return missed so, the user stack is left. */
static __noinline int make_up_return(struct task_struct *task, struct thread *thread, u64 id)
{
    union mark mark = {.word = thread->stack_mark};
    i64 arrived = (i64)task->sched_info.last_arrival + clocks.rq_offset;

    /* The two clocks can disagree by more than a short stretch. */
    if (MARK_TIME(mark.left - arrived) < LONG_STRETCH_NS)
        arrived += (i64)MARK_TIME(mark.left - arrived);
    end_stretch(task, thread, id, arrived, RECORD_USER_ONLY);
    return 0;
}

static __noinline int leave(void *context, struct task_struct *task, struct track *track,
                            struct thread *thread)
{
    union mark before = {.word = thread->stack_mark};
    union mark mark = {
        .streak = before.streak, .state = track->state, .left = MARK_TIME(track->mark.ts)};
    struct extent extent = stack_extent(task, REACH_CURRENT);

    if (mark.streak == SHORT_STREAK)
        mark.stash = stash_take(task->pid, extent);
    if (mark.stash == NO_STASH) {
        struct occasion occasion = on_leaving(track);

        send_stack(context, task, &occasion, extent);
        mark.sent = true;
    } else if (!stack_sweep_wanted) {
        stack_sweep_wanted = true;
    }
    thread->stack_mark = mark.word;
    return 0;
}

/* Runs after the timeline's own hook, which has put the time and the state in both tracks. */
SEC("tp_btf/sched_switch")
int BPF_PROG(stack_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
    struct track *track = selected_track(prev);
    struct thread *thread = track && track->state != STATE_RUN ? thread_of(prev) : NULL;

    if (thread) {
        if (UNLIKELY((union mark){.word = thread->stack_mark}.stash))
            make_up_return(prev, thread, track->id);
        leave(ctx, prev, track, thread);
    }
    track = selected_track(next);
    if (track)
        come_back(next, track);
    return 0;
}

/* A new thread waits for its first turn on a stack that is in its creator's memory, or a copy. */
SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(stack_birth, struct task_struct *task)
{
    struct track *track = selected_track(task);
    struct thread *thread = track ? thread_of(task) : NULL;

    if (!thread || !selected_id(bpf_get_current_task_btf()))
        return 0;

    struct occasion occasion = on_leaving(track);

    occasion.flags = RECORD_USER_ONLY | (task->pid != task->tgid ? RECORD_AT_ENTRY : 0);
    send_stack(NULL, task, &occasion, stack_extent(task, REACH_CURRENT));
    thread->stack_mark = (union mark){.sent = true, .left = MARK_TIME(track->mark.ts)}.word;
    return 0;
}

/* Returns whether the thread stayed off the CPU while its stack was read. */
INLINE bool send_sleeper(struct task_struct *task, struct track *track, struct occasion *occasion)
{
    u64 arrived = READ_ONCE(task->sched_info.last_arrival);

    if (task->se.cfs_rq->rq->curr == task)
        return false;

    struct extent extent = stack_extent(task, REACH_REMOTE);
    struct copy copy;
    u64 wake = record_begin(&copy.record, NULL, task, occasion, extent);

    if (wake)
        copy_stack(&copy, task, extent, 0, REACH_REMOTE);
    if (!wake || READ_ONCE(track->mark.ts) != occasion->since ||
        READ_ONCE(task->sched_info.last_arrival) != arrived) {
        bpf_ringbuf_discard_dynptr(&copy.record, BPF_RB_NO_WAKEUP);
        return false;
    }
    bpf_ringbuf_submit_dynptr(&copy.record, BPF_RB_NO_WAKEUP);
    return true;
}

/*
 * Sends the stack of each selected thread that is off the CPU and has sent none: one asleep since
 * before it was selected, or on a stash. It writes a byte for each, so that the loader sets the
 * pace.
 */
SEC("iter.s/task")
int stack_sweep(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct thread *thread = task ? thread_of(task) : NULL;
    struct track *track = thread && thread->living ? thread_track(thread) : NULL;

    if (!track)
        return 0;

    union mark mark = {.word = READ_ONCE(thread->stack_mark)};
    struct occasion occasion = on_leaving(track);
    union mark swept = {.sent = true, .left = MARK_TIME(occasion.since)};

    if (track->selected) {
        if (occasion.state == STATE_RUN || (mark.sent && mark.left == swept.left))
            return 0;
        if (mark.stash != NO_STASH && clock_now() - occasion.since < LONG_STRETCH_NS) {
            stack_sweep_wanted = true;
            return 0;
        }
        if (!send_sleeper(task, track, &occasion))
            return 0;
        bpf_seq_write(context->meta->seq, &occasion.state, 1);
    }
    if (__sync_val_compare_and_swap(&thread->stack_mark, mark.word, swept.word) == mark.word)
        stash_release(mark.stash);
    return 0;
}
