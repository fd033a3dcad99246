/* The hot hooks of a timeline: switches, wake-ups and migrations go into this CPU's batch. */
#include "switch.h"

/* From this long a wait, a switch says which CPUs the thread could have used. */
#define LONG_WAIT_NS (100 * MICROSECOND)

INLINE u64 id_on_cpu(struct task_struct *task, const struct track *track, u32 cpu_number)
{
    if (track)
        return track->id;
    return task->pid ? cpu_number + 1 : 0;
}

INLINE u64 allowed_cpus(struct task_struct *task, u32 cpu_number)
{
    u64 word = 0;

    bpf_probe_read_kernel(&word, sizeof(word),
                          (const u64 *)BPF_CORE_READ(task, cpus_ptr) + cpu_number / 64);
    return word;
}

INLINE void send_switch(struct cpu *cpu, u32 number, const struct switch_message *event,
                        struct task_struct *next)
{
    struct switch_message *message = batch_event(cpu, number, event->ts);
    u32 size = offsetof(struct switch_message, next_throttled_ns);

    if (!message)
        return;
    *message = *event;
    if (event->next_queued_ns >= LONG_WAIT_NS || event->next_throttled_ns) {
        message->next_allowed = allowed_cpus(next, number);
        size = sizeof(*message);
    }
    batch_commit(cpu, &message->head, MESSAGE_SWITCH, size);
}

INLINE void arrive(struct track *track, const struct stretch *stretch, i64 throttled_ns,
                   struct switch_message *event)
{
    event->next_throttled_ns = throttled_ns;
    event->next_queued_ns = stretch_wait(stretch, track->state, throttled_ns) + throttled_ns;
    enter_cpu(track);
}

/* Closes a stretch off a CPU, whatever is unusual about it. */
__noinline int trace_any_arrival(struct thread *thread, struct track *track, struct moment *moment,
                                 u32 epoch, struct switch_message *event)
{
    if (!track || !moment || !event)
        return 0;
    stretch_prepare(thread, track, moment, epoch);

    struct stretch stretch = account_advance(&track->mark, &moment->reading);

    arrive(track, &stretch, throttled_part(thread, track, &stretch), event);
    return 0;
}

/* A missed switch is earlier than what the batch holds, so it goes to the loader by itself. */
__noinline int trace_missed(struct thread *thread, struct track *track, u32 epoch)
{
    struct moment moment;

    /* If it was before the cut, the snapshot says that the thread is running. */
    if (!track || !moment_missed(track, &moment) || moment.reading.ts <= clocks.cut_ts)
        return 0;

    struct switch_message *event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);

    if (!event) {
        __sync_fetch_and_add(&shared.lost_waits, 1);
        return 0;
    }
    __builtin_memset(event, 0, sizeof(*event));
    trace_any_arrival(thread, track, &moment, epoch, event);
    event->head = (struct message){MESSAGE_SWITCH, sizeof(*event)};
    event->cpu = bpf_get_smp_processor_id();
    event->ts = track->mark.ts;
    event->prev = event->cpu + 1;
    event->prev_state = STATE_SLEEP;
    event->next = track->id;
    if (event->next_queued_ns >= settings.min_wait_ns)
        bpf_ringbuf_submit(event, ring_wake_flag(0));
    else
        bpf_ringbuf_discard(event, BPF_RB_NO_WAKEUP);
    return 0;
}

INLINE void trace_out(struct task_struct *prev, struct track *track, u32 epoch,
                      struct switch_message *event)
{
    i64 now = event->ts;
    struct moment moment = moment_leaving(prev, track, now);

    if (UNLIKELY(!is_routine(track, &moment, epoch))) {
        struct thread *thread = thread_of(prev);

        trace_missed(thread, track, epoch);

        struct moment unusual = moment_leaving(prev, track, now);

        stretch_prepare(thread, track, &unusual, epoch);
        moment = unusual;
    }
    /*
     * All that the kernel charged, even if dating events in order has made the stay look shorter.
     */
    event->prev_run_ns = moment.reading.run_ns - track->mark.run_ns;
    account_advance(&track->mark, &moment.reading);
    track->mark.run_ns = moment.reading.run_ns;
    event->voluntary = growth(&track->voluntary, prev->nvcsw);
}

INLINE void trace_in(struct task_struct *next, struct track *track, i64 rq_clock, u32 epoch,
                     struct switch_message *event)
{
    struct moment moment = moment_arriving(next, track, event->ts, rq_clock);

    if (LIKELY(is_routine(track, &moment, epoch) && !quota_may_have_taken(next, track))) {
        struct stretch stretch = account_advance(&track->mark, &moment.reading);

        arrive(track, &stretch, 0, event);
    } else {
        struct moment unusual = moment;

        trace_any_arrival(thread_of(next), track, &unusual, epoch, event);
    }
}

SEC("tp_btf/sched_switch")
int BPF_PROG(trace_switch, bool preempt, struct task_struct *prev, struct task_struct *next,
             unsigned int prev_state)
{
    /* Unwatched threads have a life too, which ends here. */
    if (settings.filtering && !filter_sides(ctx) && !(prev_state & TASK_DEAD))
        return 0;

    struct cpu *cpu = this_cpu();

    if (!cpu)
        return 0;

    struct track *out = confirm(prev);
    struct track *in = confirm(next);
    u32 number = bpf_get_smp_processor_id();
    u32 epoch = READ_ONCE(clocks.epoch);
    i64 rq_clock = (i64)next->se.cfs_rq->rq->clock;
    /* Causes come first: the cut that began this epoch, and the thread's leaving another CPU. */
    i64 floor = max_i64(clocks.cut_ts, in ? in->mark.ts : 0) + 1;
    i64 now = batch_time(cpu, max_i64(rq_clock + clocks.rq_offset, floor));
    bool wanted = false;
    struct switch_message event = {
        .ts = now,
        .prev = id_on_cpu(prev, out, number),
        .next = id_on_cpu(next, in, number),
        .prev_state = leaving_state(prev, preempt, prev_state, quota_holds(prev)),
        .voluntary = !preempt && prev_state,
    };

    if (out && out->watched) {
        trace_out(prev, out, epoch, &event);
        leave_cpu(prev, out, event.prev_state, now);
        wanted = !settings.min_wait_ns;
    }
    if (in && in->watched) {
        trace_in(next, in, rq_clock, epoch, &event);
        wanted |= event.next_queued_ns >= settings.min_wait_ns;
    }
    /* With neighbours, even a switch between unseen threads and idle says who had the CPU. */
    if (wanted || (settings.neighbours && !settings.min_wait_ns && event.prev != event.next))
        send_switch(cpu, number, &event, next);
    if (UNLIKELY(event.prev_state == STATE_DEAD) && out)
        life_bury(thread_of(prev), out, now);
    return 0;
}

INLINE u64 watched_id(struct task_struct *task)
{
    struct track *track = may_be_watched(task->pid) ? track_of(task) : NULL;

    return track && track->watched ? track->id : 0;
}

INLINE int send_wake(struct task_struct *task, bool first)
{
    u64 id = watched_id(task);
    struct cpu *cpu = id ? this_cpu() : NULL;

    if (!cpu)
        return 0;

    struct task_struct *current = bpf_get_current_task_btf();
    u32 context = preempt_count(current) & (SERVING_SOFTIRQ | HARDIRQ_OR_NMI);
    u32 number = bpf_get_smp_processor_id();
    u64 waker = context ? 0 : id_on_cpu(current, track_of(current), number);
    /* A first wake-up is announced once the thread is queued, so the clock would be too late. */
    i64 now = batch_time(cpu, first ? (i64)task->sched_info.last_queued + clocks.rq_offset - 1
                                    : clock_now());
    struct wake_message *message = batch_event(cpu, number, now);

    if (!message)
        return 0;
    message->context = context & HARDIRQ_OR_NMI ? WAKE_BY_IRQ
                       : context                ? WAKE_BY_SOFTIRQ
                                                : WAKE_BY_THREAD;
    message->ts = now;
    message->id = id;
    message->waker = waker;
    batch_commit(cpu, &message->head, MESSAGE_WAKE, sizeof(*message));
    return 0;
}

/* Not sched_wakeup, which may run on the woken thread's CPU, where the waker is unknown. */
SEC("tp_btf/sched_waking")
int BPF_PROG(trace_wake, struct task_struct *task)
{
    return send_wake(task, false);
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(trace_first_wake, struct task_struct *task)
{
    return send_wake(task, true);
}

SEC("tp_btf/sched_migrate_task")
int BPF_PROG(trace_migrate, struct task_struct *task, int to)
{
    u64 id = watched_id(task);
    int from = task->se.cfs_rq->rq->cpu;
    struct cpu *cpu = id && from != to ? this_cpu() : NULL;

    if (!cpu)
        return 0;

    i64 now = batch_time(cpu, clock_now());
    struct migrate_message *message = batch_event(cpu, bpf_get_smp_processor_id(), now);

    if (!message)
        return 0;
    *message = (struct migrate_message){.from = from, .to = to, .ts = now, .id = id};
    batch_commit(cpu, &message->head, MESSAGE_MIGRATE, sizeof(*message));
    return 0;
}
