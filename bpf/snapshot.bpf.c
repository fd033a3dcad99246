/* Finds every living thread when an interval ends, with what its open stretch had spent by then. */
#include "life.h"

SEC("iter/task")
int snapshot(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct thread *thread = task ? thread_of(task) : NULL;
    struct track *track = thread && thread->living ? thread_track(thread) : NULL;
    struct thread_message message = {0};
    struct moment moment = {0};

    if (!track)
        return 0;

    /* The switch hook may be at this thread on another CPU, so this only reads, and from a copy. */
    struct track copy = *track;

    life_describe(thread, &copy, &message);
    message.ts = clocks.cut_ts;
    message.at_cut.state = STATE_UNKNOWN;
    if (copy.watched && settings.switches) {
        moment_read(&copy, clock_now(), &moment);
        stretch_until(thread, &copy, &moment, message.ts, &message.at_cut);
        COMPILER_BARRIER();
        if (READ_ONCE(track->epoch) == clocks.epoch)
            message.at_cut = thread->at_cut;
    }
    /* If the life ended meanwhile, its own message says all this. */
    if (READ_ONCE(thread->living) && READ_ONCE(track->id) == copy.id)
        bpf_seq_write(context->meta->seq, &message, sizeof(message));
    return 0;
}
