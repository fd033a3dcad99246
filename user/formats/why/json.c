/* Stalls and delays as JSON Lines. */
#include "formats/fields.h"
#include "formats/frames.h"
#include "formats/why/answer.h"

static void json_flag(struct out *out, const char *name, bool value)
{
    json_name(out, name);
    json_value(out, FIELD_FLAG, (union value){value});
}

/* Opens an object of a list with its pid, which they all have. */
static void open_item(struct out *out, u32 index, i64 pid)
{
    out_string(out, index ? ",{\"pid\":" : "{\"pid\":");
    json_value(out, FIELD_ID, (union value){pid});
}

static void write_holders(struct out *out, const struct stall *stall)
{
    out_string(out, ",\"behind\":[");
    for (u32 i = 0; i < stall->behind_count; i++) {
        const struct holder *holder = &stall->behind[i];

        open_item(out, i, id_or_unmeasured(holder->who.pid));
        json_number(out, "tid", id_or_unmeasured(holder->who.tid));
        json_text(out, "comm", holder->who.comm);
        json_number(out, "ns", holder->ns);
        out_char(out, '}');
    }
    out_char(out, ']');
    json_number(out, "others_ns", stall->others_ns);
    json_number(out, "waking_ns", stall->waking_ns);
    json_number(out, "unknown_ns", stall->unknown_ns);
    json_flag(out, "estimated", stall->estimated);
}

static void write_wakers(struct out *out, const struct run *run, const struct stall *stall)
{
    out_string(out, ",\"woken_by\":[");
    for (u32 i = 0; i < stall->waker_count; i++) {
        const struct waker *waker = &stall->woken_by[i];

        open_item(out, i, id_or_unmeasured(waker->who.pid));
        json_number(out, "tid", id_or_unmeasured(waker->who.tid));
        json_text(out, "comm", waker->context == WAKE_BY_THREAD ? waker->who.comm : NULL);
        json_text(out, "context", wake_context_names[waker->context]);
        json_number(out, "ts", run_time(run, waker->ts));
        if (waker->stack)
            json_frames(out, waker->stack);
        out_char(out, '}');
    }
    out_char(out, ']');
}

static void write_ops(struct out *out, const struct run *run, const struct stall *stall)
{
    out_string(out, ",\"during\":[");
    for (u32 i = 0; i < stall->during_count; i++) {
        const struct overlap *op = &stall->during[i];

        open_item(out, i, op->pid);
        json_text(out, "kind", op_kind_name(op->kind));
        json_text(out, "name", op->name);
        json_text(out, "collection", *op->collection ? op->collection : NULL);
        json_flag(out, "concurrent", op->concurrent);
        json_number(out, "ts", run_time(run, op->ts));
        json_number(out, "dur_ns", op->dur_ns);
        json_number(out, "ns", op->ns);
        out_char(out, '}');
    }
    out_char(out, ']');
}

static void write_stall(struct out *out, const struct answer *answer, const struct stall *stall)
{
    static const char *const totals[STATE_COUNT] = {"run_ns",       "stolen_ns", "wait_ns",
                                                    "throttled_ns", "sleep_ns",  "blocked_ns"};
    bool known = stall->allowed_cpus;

    json_open(out, "stall", run_time(answer->run, stall->ts));
    json_number(out, "rank", stall - answer->stalls + 1);
    json_number(out, "pid", id_or_unmeasured(stall->who.pid));
    json_number(out, "tid", id_or_unmeasured(stall->who.tid));
    json_text(out, "comm", stall->who.comm);
    json_number(out, "dur_ns", stall->dur_ns);
    json_text(out, "state", state_name(stall->state));
    for (int state = 0; state < STATE_COUNT; state++)
        json_number(out, totals[state], stall->ns[state]);
    json_number(out, "cpu", stall->cpu);
    json_flag(out, "cut_start", stall->cut_start);
    json_flag(out, "cut_end", stall->cut_end);
    json_flag(out, "maybe_idle", stall->doubtful);
    write_holders(out, stall);
    json_number(out, "allowed_cpus", known ? stall->allowed_cpus : UNMEASURED);
    json_number(out, "idle_cpu", stall->idle_cpu < 0 ? UNMEASURED : stall->idle_cpu);
    json_number(out, "idle_ns", known ? stall->idle_ns : UNMEASURED);
    write_wakers(out, answer->run, stall);
    write_ops(out, answer->run, stall);
    if (stall->stack)
        json_frames(out, stall->stack);
    json_close(out);
}

static void write_delay(struct out *out, const struct answer *answer, const struct delay *delay)
{
    static const char *const causes[] = {
        [PARTY_OTHERS] = "others", [PARTY_QUOTA] = "quota", [PARTY_THREADS] = "thread"};
    const struct party *whom = delay->whom;
    const struct party *by = delay->by;

    json_open(out, "delay", run_time(answer->run, answer->end->ts));
    json_number(out, "dur_ns", answer->end->end.dur_ns);
    json_number(out, "pid", id_or_unmeasured(whom->pid));
    json_number(out, "tid", id_or_unmeasured(whom->tid));
    json_text(out, "comm", whom->number < PARTY_THREADS ? NULL : whom->comm);
    json_text(out, "process", whom->number < PARTY_THREADS ? NULL : whom->process);
    json_text(out, "cause", causes[min_i64(by->number, PARTY_THREADS)]);
    json_number(out, "by_pid", id_or_unmeasured(by->pid));
    json_number(out, "by_tid", id_or_unmeasured(by->tid));
    json_text(out, "by_comm", by->number < PARTY_THREADS ? NULL : by->comm);
    json_text(out, "by_process", by->number < PARTY_THREADS ? NULL : by->process);
    json_number(out, "ns", delay->ns);
    json_number(out, "waits", delay->waits);
    json_number(out, "max_ns", delay->max_ns);
    json_flag(out, "estimated", delay->estimated);
    json_close(out);
}

static void write_notice(struct out *out, const struct run *run, const struct event *notice)
{
    json_envelope(out, run, notice);
    if (notice->type == EVENT_TRIGGER) {
        json_open(out, "trigger", run_time(run, notice->ts));
        json_text(out, "reason", notice->text);
        json_close(out);
    }
}

static int compare_ends(const void *first, const void *second)
{
    const struct stall *a = *(const struct stall *const *)first;
    const struct stall *b = *(const struct stall *const *)second;

    if (a->ts != b->ts)
        return a->ts < b->ts ? -1 : 1;
    return a < b ? -1 : 1;
}

void answer_write_json(struct out *out, const struct answer *answer)
{
    const struct stall **by_time = xcalloc(answer->stall_count + 1, sizeof(void *));
    size_t notice = 0;

    for (size_t i = 0; i < answer->stall_count; i++)
        by_time[i] = &answer->stalls[i];
    qsort(by_time, answer->stall_count, sizeof(void *), compare_ends);
    for (size_t i = 0; i <= answer->stall_count; i++) {
        while (notice < answer->notice_count &&
               (!by_time[i] || answer->notices[notice].ts < by_time[i]->ts))
            write_notice(out, answer->run, &answer->notices[notice++]);
        if (by_time[i])
            write_stall(out, answer, by_time[i]);
    }
    free(by_time);
    for (size_t i = 0; i < answer->delay_count; i++)
        write_delay(out, answer, answer->delays[i]);
    json_envelope(out, answer->run, answer->end);
}
