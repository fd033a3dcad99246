/* The cold hooks. Each has one thread reviewed, which may end its life and begin another. */
#include "cgroup.h"
#include "life.h"
#include "pidns.h"
#include "select.h"

/* Why a thread is reviewed, and what was found. */
struct review {
    struct candidate candidate;
    struct birth birth; /* of the life that it should have */
    u64 parent;
    u32 news; /* THREAD_PRESENT when nothing is known to have happened */
    bool followed;
    bool launched;
};

__noinline int review_tell(struct thread *thread, const struct review *review,
                           enum thread_news news)
{
    struct track *track = thread && settings.timeline ? thread_track(thread) : NULL;
    struct thread_message *message = track && review ? life_message(thread, track) : NULL;

    if (!message)
        return 0;
    __builtin_memcpy(message->comm, review->candidate.comm, COMM_SIZE);
    __builtin_memcpy(message->process, review->candidate.process, COMM_SIZE);
    message->parent = review->parent;
    life_send(message, news, review->birth.ts);
    return 0;
}

__noinline int review_apply(struct thread *thread, const struct review *review)
{
    if (!thread || !review)
        return 0;

    const struct birth *birth = &review->birth;
    struct task_struct *task = (struct task_struct *)birth->task;
    struct track *track = thread->living ? thread_track(thread) : NULL;
    u32 uid = BPF_CORE_READ(task, real_cred, euid.val);
    u32 tid = BPF_CORE_READ(task, pid);
    u32 news = review->news == THREAD_PRESENT && uid != thread->uid ? THREAD_CHANGE : review->news;
    bool same_life = track && track->selected == birth->selected && thread->cgroup == birth->cgroup;

    if (!same_life) {
        life_end(thread, THREAD_PAUSE, birth->ts);
    } else if (thread->bit_tid && thread->bit_tid != tid) {
        /* A thread that execs takes its leader's tid. */
        bit_release(thread);
        bit_hold(thread, tid);
    }
    thread->pid = review->candidate.pid;
    thread->tid = visible_tid(task);
    thread->uid = uid;
    if (!same_life && (birth->selected || settings.timeline)) {
        life_begin(thread, birth);
        if (news != THREAD_FORK)
            review_tell(thread, review, THREAD_RESUME);
    }
    return news == THREAD_PRESENT ? 0 : review_tell(thread, review, news);
}

/* `review` has the candidate, the news, and what a new thread inherits. */
INLINE int review_task(struct task_struct *task, struct review *review)
{
    struct thread *thread = thread_of(task);
    struct birth *birth = &review->birth;
    i32 tid = review->candidate.tid;

    if (!tid)
        return 0;
    if (thread) {
        review->followed |= thread->followed;
        review->launched |= thread->launched;
        review->candidate.tid = thread->first_tid;
    }

    int verdict = candidate_judge(&review->candidate);
    bool inherits = review->followed | review->launched;

    birth->selected = (verdict | inherits) == VERDICT_INCLUDED;
    if (!thread && !birth->selected && !inherits && !settings.timeline)
        return 0;
    thread = bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    /*
     * No memory just now; or another hook is at this thread, and may have read what is out of date.
     */
    if (!thread || __sync_lock_test_and_set(&thread->locked, 1)) {
        if (!thread)
            __sync_fetch_and_add(&shared.lost_threads, 1);
        message_urge(MESSAGE_REVIEW);
        return 0;
    }
    if (!thread->first_tid)
        thread->first_tid = tid;
    thread->followed = review->followed;
    thread->launched = review->launched;
    birth->task = review->candidate.task;
    birth->newborn = review->news == THREAD_FORK;
    birth->cgroup = cgroup_identify(birth->task);
    birth->ts = clock_now();
    review_apply(thread, review);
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

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit_begun, struct task_struct *task)
{
    struct thread *thread = thread_of(task);

    if (thread)
        life_note_exit(thread);
    return 0;
}

/* Ends a life when there is no switch hook, or when that missed the last switch. */
SEC("tp_btf/sched_process_free")
int BPF_PROG(on_free, struct task_struct *task)
{
    life_end(thread_of(task), THREAD_EXIT, clock_now());
    return 0;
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
        if ((u64)task->se.cfs_rq->rq->curr != (u64)task)
            life_end(thread_of(task), THREAD_EXIT, clock_now());
        return 0;
    }
    review_start(&review, task, THREAD_PRESENT);
    review.followed = descends_from_selected(review.candidate.task);
    review_task(task, &review);
    return 0;
}
