/* Stalls in a few plain lines each, and a table of who delayed whom. */
#include <stdio.h>

#include "base/text.h"
#include "formats/escape.h"
#include "formats/stamp.h"
#include "formats/table.h"
#include "formats/why/answer.h"

#define HOLDERS_SHOWN 3
#define KERNEL_FRAMES_SHOWN 4
#define USER_FRAMES_SHOWN 8
#define NOTICES_SHOWN 10
#define PARTY_TEXT_SIZE 80

/* A part of a stall below this share of it gets no line. */
#define MINOR_PART 100

static void put_stamp(struct out *out, const char *before, const struct run *run, i64 ts)
{
    struct stamp stamp = {0};

    out_string(out, before);
    out_string(out, stamp_text(&stamp, run, ts));
}

static void put_actor(struct out *out, const struct actor *who)
{
    escape_terminal(out, who->comm);
    if (who->tid == NO_ID)
        out_string(out, " (in another pid namespace)");
    else if (who->tid == who->pid)
        out_printf(out, " (pid %d)", who->pid);
    else
        out_printf(out, " (tid %d, pid %d)", who->tid, who->pid);
}

/* Only the first line of a topic has its title. */
static void begin_line(struct out *out, const char *title, bool first)
{
    out_printf(out, "\n    %-12s", first ? title : "");
}

static bool matters(const struct stall *stall, i64 ns)
{
    return ns > 0 && ns >= stall->dur_ns / MINOR_PART;
}

static void write_headline(struct out *out, const struct answer *answer, const struct stall *stall)
{
    static const char *const verbs[STATE_COUNT] = {
        [STATE_WAIT] = "waited for a CPU",
        [STATE_THROTTLED] = "was throttled",
        [STATE_SLEEP] = "slept",
        [STATE_BLOCKED] = "was blocked",
    };
    bool colour = out_has_colour(out);

    out_printf(out, "\n%s%2td. ", colour ? STYLE_BOLD : "", stall - answer->stalls + 1);
    put_actor(out, &stall->who);
    out_printf(out, " %s for %s%s%s", verbs[stall->state],
               stall->cut_start || stall->cut_end ? "at least " : "",
               text_duration(stall->dur_ns).text, colour ? STYLE_PLAIN : "");
    begin_line(out, "when", true);
    put_stamp(out, stall->cut_start ? "from before " : "from ", answer->run,
              stall->ts - stall->dur_ns);
    put_stamp(out, stall->cut_end ? " to after " : " to ", answer->run, stall->ts);
    if (stall->state != STATE_SLEEP)
        out_printf(out, ", on CPU %d", stall->cpu);
}

static bool write_part(struct out *out, const struct stall *stall, bool first, i64 ns,
                       const char *what)
{
    if (!matters(stall, ns))
        return first;
    begin_line(out, "behind", first);
    out_printf(out, "%-7s %s", text_duration(ns).text, what);
    return false;
}

static void write_holders(struct out *out, const struct stall *stall)
{
    i64 others_ns = stall->others_ns;
    bool first = true;

    for (u32 i = 0; i < stall->behind_count; i++) {
        const struct holder *holder = &stall->behind[i];

        if (i < HOLDERS_SHOWN && matters(stall, i ? holder->ns : stall->ns[STATE_WAIT])) {
            begin_line(out, "behind", first);
            out_printf(out, "%-7s ", text_duration(holder->ns).text);
            first = false;
            put_actor(out, &holder->who);
        } else {
            others_ns += holder->ns;
        }
    }
    first = write_part(out, stall, first, others_ns, "other threads");
    first = write_part(out, stall, first, stall->waking_ns,
                       "nobody: the CPU was idle, and slow to wake");
    write_part(out, stall, first, stall->unknown_ns, "not known");
    if (stall->estimated) {
        begin_line(out, "", false);
        out_string(out, "(estimated from samples: too many threads were waiting)");
    }
}

static void write_states(struct out *out, const struct stall *stall)
{
    if (stall->ns[STATE_BLOCKED]) {
        begin_line(out, "blocked", true);
        out_printf(out, "%-7s in uninterruptible sleep",
                   text_duration(stall->ns[STATE_BLOCKED]).text);
    }
    if (stall->ns[STATE_THROTTLED]) {
        begin_line(out, "quota", true);
        out_printf(out, "%-7s held back by its cgroup's CPU quota",
                   text_duration(stall->ns[STATE_THROTTLED]).text);
    }
    if (stall->doubtful) {
        begin_line(out, "waiting", true);
        out_string(out, "for its waker: on a lock or a reply, or just for work");
    }
}

static void write_other_cpus(struct out *out, const struct stall *stall)
{
    if (!stall->allowed_cpus || !matters(stall, stall->ns[STATE_WAIT]))
        return;
    begin_line(out, "other CPUs", true);
    if (stall->allowed_cpus == 1)
        out_string(out, "none that it may use");
    else if (stall->idle_cpu < 0)
        out_string(out, "all that it may use were busy");
    else
        out_printf(out, "CPU %d, which it may use, was idle for %s of the wait", stall->idle_cpu,
                   text_duration(stall->idle_ns).text);
}

/* The innermost frames of the kernel, and then of the program. */
static void write_stack(struct out *out, const char *title, const struct stack *stack)
{
    u32 room[] = {USER_FRAMES_SHOWN, KERNEL_FRAMES_SHOWN};
    bool skipping = false;

    for (u32 i = 0; stack && i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        u32 *left = &room[frame->kind == FRAME_KERNEL];

        if (*left || !skipping) {
            begin_line(out, title, i == 0);
            escape_terminal(out, *left ? frame->name : "...");
        }
        if (*left && frame->kind == FRAME_KERNEL) {
            out_string(out, " [kernel]");
        } else if (*left && frame->file && frame->line) {
            out_string(out, " at ");
            escape_terminal(out, basename(frame->file));
            out_printf(out, ":%d", frame->line);
        }
        skipping = !*left;
        *left -= !skipping;
    }
}

static void write_wakers(struct out *out, const struct run *run, const struct stall *stall)
{
    for (u32 i = 0; i < stall->waker_count; i++) {
        const struct waker *waker = &stall->woken_by[i];

        begin_line(out, "woken by", i == 0);
        if (i)
            out_string(out, "which was woken by ");
        if (waker->context == WAKE_BY_THREAD)
            put_actor(out, &waker->who);
        else
            out_string(out, waker->context == WAKE_BY_IRQ ? "an interrupt" : "a soft interrupt");
        put_stamp(out, " at ", run, waker->ts);
    }
}

static void write_ops(struct out *out, const struct stall *stall)
{
    for (u32 i = 0; i < stall->during_count; i++) {
        const struct overlap *op = &stall->during[i];

        begin_line(out, "during", i == 0);
        out_printf(out, "%-7s %s%s ", text_duration(op->ns).text,
                   op->concurrent && op->kind == OP_GC ? "concurrent " : "",
                   op_kind_name(op->kind));
        escape_terminal(out, op->name);
        if (*op->collection) {
            out_string(out, " (");
            escape_terminal(out, op->collection);
            out_char(out, ')');
        }
        if (op->pid != UNMEASURED && op->pid != stall->who.pid)
            out_printf(out, " of pid %lld", op->pid);
        out_printf(out, ", which took %s", text_duration(op->dur_ns).text);
    }
}

static void write_stall(struct out *out, const struct answer *answer, const struct stall *stall)
{
    write_headline(out, answer, stall);
    write_states(out, stall);
    write_holders(out, stall);
    write_other_cpus(out, stall);
    write_ops(out, stall);
    write_wakers(out, answer->run, stall);
    write_stack(out, "it was in", stall->stack);
    write_stack(out, "waker in", stall->waker_count ? stall->woken_by[0].stack : NULL);
    out_char(out, '\n');
}

static const char *name_party(char text[PARTY_TEXT_SIZE], const struct party *party)
{
    bool same = !strcmp(party->comm, party->process);
    char ids[32] = "several";

    if (party->number < PARTY_THREADS)
        return party->number == PARTY_QUOTA ? "(CPU quota)" : "(others)";
    if (party->tid != NO_ID)
        snprintf(ids, sizeof(ids), "%s %d", party->tid == party->pid ? "pid" : "tid", party->tid);
    else if (party->pid != NO_ID)
        snprintf(ids, sizeof(ids), "threads of %d", party->pid);
    snprintf(text, PARTY_TEXT_SIZE, "%s%s%s (%s)", party->comm, same ? "" : " in ",
             same ? "" : party->process, ids);
    return text;
}

static void write_delays(struct out *out, const struct answer *answer)
{
    static const struct field fields[] = {
        {"by", "WHO", FIELD_TEXT},          {"whom", "DELAYED WHOM", FIELD_TEXT},
        {"ns", "TOTAL", FIELD_DURATION},    {"waits", "WAITS", FIELD_COUNT},
        {"max", "LONGEST", FIELD_DURATION},
    };
    struct table *table = table_new(fields, COUNT_OF(fields));
    bool estimated = false;

    for (size_t i = 0; i < answer->delay_count; i++) {
        const struct delay *delay = answer->delays[i];
        char by[PARTY_TEXT_SIZE];
        char whom[PARTY_TEXT_SIZE];

        estimated |= delay->estimated;
        table_add(table, (union value[]){{.text = name_party(by, delay->by)},
                                         {.text = name_party(whom, delay->whom)},
                                         {delay->ns},
                                         {delay->waits},
                                         {delay->max_ns}});
    }
    out_char(out, '\n');
    table_write(table, out);
    table_free(table);
    if (estimated)
        out_string(out, "(in part estimated from samples: too many threads were waiting)\n");
    if (answer->delays_left_out)
        out_printf(out, "(%zu more left out)\n", answer->delays_left_out);
}

static void write_notice(struct out *out, const struct run *run, const struct event *notice)
{
    if (notice->type == EVENT_TRIGGER) {
        put_stamp(out, "Triggered at ", run, notice->ts);
        out_string(out, " by ");
        escape_terminal(out, notice->text);
        out_string(out, ".\n");
        return;
    }
    if (notice->lost.count == UNMEASURED)
        out_string(out, "Lost an unknown number of ");
    else
        out_printf(out, "Lost %lld ", notice->lost.count);
    escape_terminal(out, notice->lost.what);
    if (notice->cpu >= 0)
        out_printf(out, " on CPU %d", notice->cpu);
    put_stamp(out, " from ", run, notice->ts - max_i64(notice->lost.dur_ns, 0));
    put_stamp(out, " to ", run, notice->ts);
    out_string(out, notice->lost.closes_gap ? ": stalls in that time are not seen.\n" : ".\n");
}

void answer_write_text(struct out *out, const struct answer *answer)
{
    out_printf(out, "%s in %s.\n", answer->stall_count ? "The longest stalls" : "No stalls",
               text_duration(answer->end->end.dur_ns).text);
    for (size_t i = 0; i < answer->notice_count && i < NOTICES_SHOWN; i++)
        write_notice(out, answer->run, &answer->notices[i]);
    if (answer->notice_count > NOTICES_SHOWN)
        out_printf(out, "(%zu more left out; %lld lost in all)\n",
                   answer->notice_count - NOTICES_SHOWN, answer->end->end.lost);
    for (size_t i = 0; i < answer->stall_count; i++)
        write_stall(out, answer, &answer->stalls[i]);
    if (answer->delay_count)
        write_delays(out, answer);
}
