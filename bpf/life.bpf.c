#include "life.h"

#include "batch.h"
#include "pidns.h"

__noinline int life_describe(const struct thread *thread, const struct track *track,
                             struct thread_message *message)
{
    if (!thread || !track || !message)
        return 0;

    struct task_struct *task = track_task(track);

    *message = (struct thread_message){
        .head = {MESSAGE_THREAD, sizeof(*message)},
        .selected = track->selected,
        .id = thread->id,
        .life = track->id,
        .cgroup = thread->cgroup,
        .began_ts = thread->began_ts,
        .pid = thread->pid,
        .tid = thread->tid,
        .uid = thread->uid,
        .epoch = track->epoch,
        .at_cut = thread->at_cut,
        .at_end.state = track->watched ? track->state : STATE_UNKNOWN,
    };
    message->cpu = (i32)bpf_get_smp_processor_id();
    message->at_end.cpu = BPF_CORE_READ(task, se.cfs_rq, rq, cpu);
    /* A thread that execs takes its leader's tid, and there may be no hook on exec. */
    if (BPF_CORE_READ(task, pid) == BPF_CORE_READ(task, tgid))
        message->tid = thread->pid;
    if (settings.timeline)
        message->ppid = visible_pid(BPF_CORE_READ(task, real_parent));
    BPF_CORE_READ_INTO(&message->comm, task, comm);
    BPF_CORE_READ_INTO(&message->process, task, group_leader, comm);
    return 0;
}

INLINE struct track *claim_track(struct thread *thread, u64 task, u32 tid)
{
    u32 index = tid & settings.track_mask;
    struct track *track = bpf_map_lookup_elem(&tracks, &index);

    if (track && !__sync_val_compare_and_swap(&track->task, 0, task | TRACK_NOT_READY)) {
        thread->track_index = index + 1;
        return track;
    }
    thread->track_index = 0;
    thread->own.task = task | TRACK_NOT_READY;
    return &thread->own;
}

__noinline int start_clocks(struct thread *thread, struct track *track, bool newborn)
{
    if (!thread || !track)
        return 0;

    struct task_struct *task = track_task(track);
    struct moment moment = {0};

    moment_read(track, thread->began_ts, &moment);
    track->mark = moment.reading;
    track->voluntary = BPF_CORE_READ(task, nvcsw);
    track->involuntary = BPF_CORE_READ(task, nivcsw);
    track->migrations = BPF_CORE_READ(task, se.nr_migrations);
    track->quota_marked = track->parked = false;
    track->state = moment.on_cpu ? STATE_RUN : STATE_SLEEP;
    if (moment.on_cpu || newborn)
        return 0;
    track->state = state_from_bits(BPF_CORE_READ(task, __state));
    if (!THROTTLES_TASKS || BPF_CORE_READ(task, throttled))
        quota_mark(thread, track, thread->began_ts);
    return 0;
}

__noinline int life_begin(struct thread *thread, const struct birth *birth)
{
    if (!thread || !birth)
        return 0;

    struct task_struct *task = (struct task_struct *)birth->task;
    u32 tid = BPF_CORE_READ(task, pid);
    struct track *track = claim_track(thread, birth->task, tid);
    u64 life = thread->id;

    if (!life || !settings.timeline)
        life = __sync_fetch_and_add(&shared.last_id, 1) + FIRST_THREAD_ID;
    if (!thread->id)
        thread->id = life;
    thread->cgroup = birth->cgroup;
    thread->at_cut = (struct open_stretch){.state = STATE_UNKNOWN};
    __builtin_memset(thread->parked_ns, 0, sizeof(thread->parked_ns));

    track->id = life;
    track->selected = birth->selected;
    track->watched = birth->selected || settings.neighbours;
    track->epoch = READ_ONCE(clocks.epoch);
    /* If an interval has ended since, the iterator may have passed the thread by. */
    thread->began_ts = max_i64(birth->ts, READ_ONCE(clocks.cut_ts));
    if (track->watched)
        bit_hold(thread, tid);
    if (birth->selected) {
        __sync_fetch_and_add(&shared.selected, 1);
        shared.ever_selected = true;
    }
    start_clocks(thread, track, birth->newborn);
    __sync_lock_test_and_set(&track->task, birth->task);
    __sync_lock_test_and_set(&thread->living, 1);
    if (!settings.switches && BPF_CORE_READ(task, flags) & PF_EXITING)
        life_note_exit(thread);
    return 0;
}

/* Whether this caller is the one to end the life. */
INLINE bool claim_end(struct thread *thread)
{
    return thread->living && __sync_lock_test_and_set(&thread->living, 0);
}

/* Gives back the life's bit and its entry of `tracks`. */
INLINE void release(struct thread *thread, struct track *track)
{
    bool selected = track->selected;

    if (!settings.switches && __sync_lock_test_and_set(&thread->exiting, 0))
        __sync_fetch_and_add(&shared.exiting, -1);
    bit_release(thread);
    track->watched = track->selected = false;
    __sync_lock_test_and_set(&track->task, 0);
    if (selected && __sync_fetch_and_add(&shared.selected, -1) == 1 && shared.ends_with_targets)
        message_urge(MESSAGE_TARGETS_GONE);
}

__noinline int life_bury(struct thread *thread, struct track *track, i64 now)
{
    struct cpu *cpu = this_cpu();

    if (!thread || !track || !cpu || !claim_end(thread))
        return 0;

    u32 number = bpf_get_smp_processor_id();
    struct thread_message *message =
        settings.timeline ? batch_event(cpu, number, now) : batch_room(cpu, number);

    if (message) {
        life_describe(thread, track, message);
        __builtin_memcpy(message->at_end.ns, thread->parked_ns, sizeof(thread->parked_ns));
        message->news = THREAD_EXIT;
        message->ts = now;
        batch_commit(cpu, &message->head, MESSAGE_THREAD, sizeof(*message));
    } else if (!settings.timeline) {
        __sync_fetch_and_add(&shared.lost_threads, 1);
    }
    release(thread, track);
    return 0;
}

__noinline int life_end(struct thread *thread, enum thread_news news, i64 now)
{
    struct track *track = thread ? thread_track(thread) : NULL;

    if (!track || !claim_end(thread))
        return 0;

    struct thread_message *message = life_message(thread, track);
    struct moment moment = {0};

    if (message && track->watched && settings.switches) {
        moment_read(track, now, &moment);
        message->epoch = READ_ONCE(clocks.epoch);
        if (track->epoch != message->epoch)
            stretch_until(thread, track, &moment, clocks.cut_ts, &message->at_cut);
        stretch_until(thread, track, &moment, now, &message->at_end);
    }
    if (message)
        life_send(message, news, now);
    release(thread, track);
    return 0;
}
