/* A timeline as trace.dat, for trace-cmd and KernelShark. */
#include "base/text.h"
#include "formats/trace/dat_header.h"

struct dat {
    const struct timeline *timeline;
    struct ftrace ftrace;
    struct dat_pages *pages;
    struct map names; /* by tid, the latest */
    i64 offset_ns;    /* to the clock of the output */
    int cpus;         /* those from here up have had no event */
};

static void put_text(char *to, size_t size, const char *text)
{
    size_t length = 0;

    for (; text && length < size - 1 && text[length] >= ' ' && text[length] < 0x7f; length++)
        to[length] = text[length];
    /* trace-cmd passes these bytes straight to a terminal. */
    if (text && text[length])
        text_printable(to, size, text, (int)size);
}

static int add_record(struct dat *dat, i64 ts, const struct ftrace_event *event)
{
    struct dat_common common = {dat_type(event->id), event->flags, 0, event->tid};
    const union value *value = event->values;
    char record[DAT_MAX_RECORD];
    size_t size = sizeof(common);

    memcpy(record, &common, sizeof(common));
    for (const struct ftrace_field *field = tracepoints[event->id].fields; field->name;
         field++, value++) {
        i64 number = value->number == UNMEASURED ? -1 : value->number;

        if (field->type == FTRACE_INT) {
            memcpy(record + size, &(i32){(i32)number}, sizeof(i32));
        } else if (field->type == FTRACE_LONG) {
            memcpy(record + size, &number, sizeof(number));
        } else {
            memset(record + size, 0, DAT_TEXT_SIZE);
            put_text(record + size, dat_field_size(field->type), value->text);
        }
        size += dat_field_size(field->type);
    }
    dat->cpus = (int)max_i64(dat->cpus, event->cpu + 1);
    return dat_pages_add(dat->pages, event->cpu, ts + dat->offset_ns, record, size);
}

static void note_name(struct dat *dat, const struct identity *who)
{
    char *name = map_get(&dat->names, ftrace_tid(who));

    if (!name) {
        name = xcalloc(1, COMM_SIZE);
        map_put(&dat->names, ftrace_tid(who), name);
    }
    memcpy(name, who->comm, COMM_SIZE);
}

/* Only the threads that the events mention: a filter keeps other names out of the file. */
static void note_names(struct dat *dat, const struct event *event)
{
    const struct thread *other = NULL;

    if (event->thread)
        note_name(dat, &event->thread->who);
    if (event->type == EVENT_SWITCH)
        other = event->sw.next;
    else if (event->type == EVENT_WAKE)
        other = event->wake.waker;
    else if (event->type == EVENT_FORK)
        other = event->parent;
    else if (event->type == EVENT_EXEC || event->type == EVENT_CHANGE)
        note_name(dat, event->next);
    if (!other && event->type != EVENT_SWITCH && event->cpu >= 0)
        other = dat->ftrace.cpus[event->cpu].running;
    if (other)
        note_name(dat, &other->who);
}

static int finish(struct dat *dat)
{
    int err = 0;

    dat_write_header(dat->timeline->out, &dat->names, dat->pages, dat->cpus);
    for (int cpu = 0; cpu < dat->cpus && !err; cpu++)
        err = dat_pages_write(dat->pages, cpu, dat->timeline->out);
    return err;
}

static int dat_write(void *writer, const struct event *event)
{
    struct dat *dat = writer;
    struct ftrace_event converted;

    if (event->type == EVENT_END)
        return finish(dat);
    if (!ftrace_convert(&dat->ftrace, event, &converted))
        return 0;
    note_names(dat, event);
    if (event->type == EVENT_LOST && event->lost.closes_gap &&
        dat_pages_add_loss(dat->pages, converted.cpu, event->lost.count))
        return FAILED;
    return add_record(dat, event->ts, &converted);
}

static int dat_open(const struct timeline *timeline, void **writer)
{
    const struct run *run = timeline->run;
    struct dat_pages *pages;

    if (dat_pages_new(&pages, run->cpu_limit))
        return FAILED;

    struct dat *dat = xcalloc(1, sizeof(*dat));

    dat->timeline = timeline;
    dat->pages = pages;
    dat->cpus = (int)min_i64(run->cpus, run->cpu_limit);
    /* Its times are unsigned and never go back, so zero is not after the start, and stays put. */
    dat->offset_ns = max_i64(run_time(run, 0), -run->start_ts);
    ftrace_init(&dat->ftrace, timeline);
    *writer = dat;
    return 0;
}

static void dat_close(void *writer)
{
    struct dat *dat = writer;

    ftrace_free(&dat->ftrace);
    dat_pages_free(dat->pages);
    map_free(&dat->names, free);
    free(dat);
}

const struct timeline_format timeline_dat = {
    .binary = true,
    .open = dat_open,
    .write = dat_write,
    .close = dat_close,
};
