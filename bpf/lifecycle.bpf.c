/* The cold hooks. Each has one thread reviewed, which may end its life and begin another. */
#include "cgroup.h"
#include "life.h"
#include "select.h"

/* Why a thread is reviewed, and what was found. */
struct review {
    struct candidate candidate;
    i64 ts;
    u64 cgroup;
    u64 parent;
    u32 news; /* THREAD_PRESENT when nothing is known to have happened */
    bool followed;
    bool launched;
    bool selected;
};

INLINE u64 new_id(void)
{
    return __sync_fetch_and_add(&shared.last_id, 1) + FIRST_THREAD_ID;
}

static __noinline int tell(struct task_struct *task, struct thread *thread,
                           const struct review *review, enum thread_news news)
{
    struct track *track = thread_track(thread);
    struct thread_message message;

    if (!track || !settings.timeline)
        return 0;
    life_describe(task, thread, track, &message);
    __builtin_memcpy(message.comm, review->candidate.comm, COMM_SIZE);
    __builtin_memcpy(message.process, review->candidate.process, COMM_SIZE);
    message.parent = review->parent;
    life_tell(&message, news, review->ts);
    return 0;
}

/* Ends a life that no last switch has ended. Its open stretch goes with the message. */
static __noinline int end_life(struct task_struct *task, struct thread *thread,
                               enum thread_news news, i64 now)
{
    struct track *track = thread_track(thread);
    struct thread_message message;
    struct moment moment;

    if (!track || !life_claim_end(thread))
        return 0;
    life_describe(task, thread, track, &message);
    if (track->watched && settings.switches) {
        moment.on_cpu = read_task(task, now, &moment.reading);
        message.epoch = READ_ONCE(clocks.epoch);
        moment.ts = clocks.cut_ts;
        if (track->epoch != message.epoch)
            stretch_until(task, thread, track, &moment, &message.at_cut);
        moment.ts = now;
        stretch_until(task, thread, track, &moment, &message.at_end);
    }
    life_tell(&message, news, now);
    life_release(thread, track);
    return 0;
}

/* The owner's address has a low bit set until the track is ready, so that no hook takes it. */
INLINE struct track *claim_track(struct task_struct *task, struct thread *thread, u64 address)
{
    u32 index = task->pid & settings.track_mask;
    struct track *track = bpf_map_lookup_elem(&tracks, &index);

    if (track && !__sync_val_compare_and_swap(&track->task, 0, address | 1)) {
        thread->track_index = index + 1;
        return track;
    }
    thread->track_index = 0;
    return &thread->own;
}

static __noinline int start_clocks(struct task_struct *task, struct track *track, bool newborn,
                                   i64 now)
{
    bool on_cpu = read_task(task, now, &track->mark);

    track->voluntary = task->nvcsw;
    track->involuntary = task->nivcsw;
    track->migrations = task->se.nr_migrations;
    track->quota_marked = track->parked = false;
    track->state = on_cpu ? STATE_RUN : STATE_SLEEP;
    if (on_cpu || newborn)
        return 0;
    track->state = state_from_bits(task->__state);
    if (track->state == STATE_WAIT && quota_holds(task))
        track->state = STATE_THROTTLED;
    if (quota_matters(task))
        quota_mark(task, track, now);
    return 0;
}

static __noinline int begin_life(struct task_struct *task, struct thread *thread,
                                 const struct review *review)
{
    struct track *track = claim_track(task, thread, review->candidate.task);
    u64 life = thread->id && settings.timeline ? thread->id : new_id();

    if (!thread->id)
        thread->id = life;
    thread->cgroup = review->cgroup;
    thread->at_cut = (struct open_stretch){.state = STATE_UNKNOWN};
    __builtin_memset(thread->parked_ns, 0, sizeof(thread->parked_ns));

    track->id = life;
    track->selected = review->selected;
    track->watched = review->selected || settings.neighbours;
    track->epoch = READ_ONCE(clocks.epoch);
    /* An interval ended during this review, and the iterator may have passed the thread by. */
    thread->began_ts = max_i64(review->ts, clocks.cut_ts);
    if (track->watched)
        bit_hold(thread, task->pid);
    if (review->selected) {
        __sync_fetch_and_add(&shared.selected, 1);
        shared.ever_selected = true;
    }
    start_clocks(task, track, review->news == THREAD_FORK, thread->began_ts);
    __sync_lock_test_and_set(&track->task, review->candidate.task);
    thread->living = true;
    return 0;
}

static __noinline int apply(struct task_struct *task, struct thread *thread, struct review *review)
{
    struct track *track = thread->living ? thread_track(thread) : NULL;
    u32 uid = task->real_cred->euid.val;
    u32 news = review->news == THREAD_PRESENT && uid != thread->uid ? THREAD_CHANGE : review->news;
    bool same_life =
        track && track->selected == review->selected && thread->cgroup == review->cgroup;

    /* A thread that execs takes its leader's tid. */
    if (same_life && thread->bit_tid && thread->bit_tid != (u32)task->pid) {
        bit_release(thread);
        bit_hold(thread, task->pid);
    }
    if (track && !same_life)
        end_life(task, thread, THREAD_PAUSE, review->ts);
    thread->pid = review->candidate.pid;
    thread->tid = visible_tid(task);
    thread->uid = uid;
    if (!same_life && (review->selected || settings.timeline)) {
        begin_life(task, thread, review);
        if (news != THREAD_FORK)
            tell(task, thread, review, THREAD_RESUME);
        if (news == THREAD_CHANGE)
            return 0;
    }
    if (news != THREAD_PRESENT)
        tell(task, thread, review, news);
    return 0;
}

/* `review` has the candidate, the news, and what a new thread inherits. */
static __noinline int review_task(struct task_struct *task, struct review *review)
{
    struct thread *thread = thread_of(task);
    i32 tid = review->candidate.tid;

    if (!tid)
        return 0;
    if (thread) {
        review->followed |= thread->followed;
        review->launched |= thread->launched;
        review->candidate.tid = thread->first_tid;
    }

    int verdict = candidate_judge(&review->candidate);
    bool inherits = review->followed || review->launched;

    review->selected = (verdict | inherits) == VERDICT_INCLUDED;
    if (!thread && !review->selected && !inherits && !settings.timeline)
        return 0;
    thread = bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!thread) {
        __sync_fetch_and_add(&shared.lost_threads, 1);
        message_urge(MESSAGE_REVIEW);
        return 0;
    }
    /* Another hook is at this thread, and may have read what is now out of date. */
    if (__sync_lock_test_and_set(&thread->locked, 1)) {
        message_urge(MESSAGE_REVIEW);
        return 0;
    }
    if (!thread->first_tid)
        thread->first_tid = tid;
    thread->followed = review->followed;
    thread->launched = review->launched;
    review->cgroup = cgroup_identify(review->candidate.task);
    review->ts = clock_now();
    apply(task, thread, review);
    __sync_lock_test_and_set(&thread->locked, 0);
    return 0;
}

INLINE void review_start(struct review *review, struct task_struct *task, enum thread_news news)
{
    __builtin_memset(review, 0, sizeof(*review));
    review->news = news;
    candidate_read(address_of(task), &review->candidate);
}

/* A hook cannot reach a task's siblings, so the loader has them reviewed. */
INLINE void review_siblings(struct task_struct *task)
{
    if (task->signal->nr_threads > 1)
        message_urge(MESSAGE_REVIEW);
}

/* Not sched_process_fork, which io_uring's workers do not pass. */
SEC("tp_btf/task_newtask")
int BPF_PROG(on_fork, struct task_struct *task)
{
    struct task_struct *creator = bpf_get_current_task_btf();
    struct thread *parent = settings.includes || settings.timeline ? thread_of(creator) : NULL;
    bool new_process = task->pid == task->tgid;
    struct review review;

    review_start(&review, task, THREAD_FORK);
    if (parent) {
        review.parent = parent->id;
        review.followed = parent->followed;
        review.launched = parent->launched;
    }
    review.launched |= new_process && (u32)creator->pid == shared.launcher_tid;
    if (new_process && !review.followed)
        review.followed = descends_from_selected(review.candidate.task);
    return review_task(task, &review);
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
    struct review review;

    review_start(&review, task, THREAD_EXEC);
    return review_task(task, &review);
}

SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct *task, const char *name)
{
    struct review review;

    if (BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
        return 0;
    review_start(&review, task, THREAD_CHANGE);
    __builtin_memset(review.candidate.comm, 0, COMM_SIZE);
    bpf_probe_read_kernel_str(review.candidate.comm, COMM_SIZE, name);
    if (task->pid == task->tgid) {
        __builtin_memcpy(review.candidate.process, review.candidate.comm, COMM_SIZE);
        if (settings.included_globs || settings.excluded_globs)
            review_siblings(task);
    }
    return review_task(task, &review);
}

SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(on_cgroup_move, struct cgroup *to, const char *path, struct task_struct *task,
             bool whole_process)
{
    struct review review;

    if (whole_process)
        review_siblings(task);
    review_start(&review, task, THREAD_PRESENT);
    return task->__state & TASK_DEAD ? 0 : review_task(task, &review);
}

/* Ends a life when there is no switch hook, or when that missed the last switch. */
SEC("tp_btf/sched_process_free")
int BPF_PROG(on_free, struct task_struct *task)
{
    struct thread *thread = thread_of(task);

    return thread && thread->living ? end_life(task, thread, THREAD_EXIT, clock_now()) : 0;
}

/* Makes the first selection, and later ones that no hook can. */
SEC("iter/task")
int review_all(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct review review;

    if (!task)
        return 0;
    if (task->__state & TASK_DEAD) {
        struct thread *thread = thread_of(task);

        if (thread && (u64)task->se.cfs_rq->rq->curr != (u64)task)
            end_life(task, thread, THREAD_EXIT, clock_now());
        return 0;
    }
    review_start(&review, task, THREAD_PRESENT);
    review.followed = descends_from_selected(review.candidate.task);
    review_task(task, &review);
    return 0;
}
