#include "store/outbox.h"

#include <string.h>

struct copied_usage {
    struct identity who;
    struct totals totals;
};

static void draft_free(struct draft *draft)
{
    if (!draft)
        return;
    for (size_t i = 0; i < draft->report.count; i++)
        totals_clear(&draft->copies[i].totals);
    free(draft->copies);
    free(draft->usages);
    free(draft->idle_ns);
    free(draft);
}

void outbox_free(struct outbox *outbox)
{
    while (outbox->first)
        outbox_take(outbox);
    draft_free(outbox->given);
}

struct draft *outbox_add_event(struct outbox *outbox, const struct event *event)
{
    struct draft *draft = xcalloc(1, sizeof(*draft));

    draft->event = *event;
    *(outbox->first ? &outbox->last->next : &outbox->first) = draft;
    outbox->last = draft;
    outbox->size++;
    return draft;
}

static struct totals *add_usage(struct draft *draft, const struct identity *who, i32 cpu)
{
    struct copied_usage *copy = &draft->copies[draft->report.count];

    copy->who = *who;
    draft->usages[draft->report.count++] = (struct usage){&copy->who, cpu, &copy->totals};
    return &copy->totals;
}

struct draft *outbox_add_report(struct outbox *outbox, i64 ts, const struct report *report,
                                size_t more)
{
    struct draft *draft = outbox_add_event(outbox, &(struct event){EVENT_REPORT, -1, ts});

    draft->copies = xcalloc(report->count + more + 1, sizeof(*draft->copies));
    draft->usages = xcalloc(report->count + more + 1, sizeof(*draft->usages));
    if (report->idle_ns)
        draft->idle_ns = memcpy(xcalloc(report->cpu_limit, sizeof(i64)), report->idle_ns,
                                report->cpu_limit * sizeof(i64));
    draft->report = *report;
    draft->report.usages = draft->usages;
    draft->report.count = 0;
    draft->report.idle_ns = draft->idle_ns;
    draft->event.report = &draft->report;
    for (const struct usage *usage = report->usages; draft->report.count < report->count; usage++)
        totals_add(add_usage(draft, usage->who, usage->cpu), usage->totals);
    outbox->size += report->count + more;
    return draft;
}

struct totals *draft_add_open(struct draft *draft, const struct identity *who, i32 cpu)
{
    draft->open++;
    return add_usage(draft, who, cpu);
}

const struct event *outbox_take(struct outbox *outbox)
{
    draft_free(outbox->given);
    outbox->given = outbox->first;
    outbox->first = outbox->first->next;
    outbox->size -= 1 + outbox->given->report.count;
    return &outbox->given->event;
}
