#include "views/serve/labels.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "views/cgroup_names.h"

void labels_reset(label_text *labels)
{
    vec_reserve(labels, 1);
    labels->count = 0;
    labels->items[0] = '\0';
}

void labels_add(label_text *labels, const char *name, const char *value)
{
    char printable[4 * PATH_MAX];
    char *end;

    if (!value || !*value)
        return;
    /* One byte that is not UTF-8 would make Prometheus refuse the whole scrape. */
    text_printable(printable, sizeof(printable), value, INT_MAX);
    vec_reserve(labels, labels->count + strlen(name) + 2 * strlen(printable) + sizeof("=\"\","));
    end = stpcpy(stpcpy(labels->items + labels->count, name), "=\"");
    for (const char *at = printable; *at; at++) {
        if (*at == '"' || *at == '\\')
            *end++ = '\\';
        *end++ = *at;
    }
    labels->count = stpcpy(end, "\",") - labels->items;
}

static void add_number(label_text *labels, const char *name, i32 value)
{
    char text[16];

    if (value < 0)
        return;
    snprintf(text, sizeof(text), "%d", value);
    labels_add(labels, name, text);
}

void labels_of_row(label_text *labels, const struct grouping *grouping, const struct row *row)
{
    bool tid = grouping_has(grouping, KEY_THREAD);
    bool pid = tid || grouping_has(grouping, KEY_PROCESS);

    labels_reset(labels);
    if (grouping_has(grouping, KEY_CGROUP))
        labels_add(labels, "cgroup", row ? row->who->cgroup : LABEL_OTHER);
    if (pid || grouping_has(grouping, KEY_COMM))
        labels_add(labels, "comm", row ? row_comm(grouping, row) : LABEL_OTHER);
    if (grouping_has(grouping, KEY_CPU) && row)
        add_number(labels, "cpu", row->cpu);
    if (grouping_has(grouping, KEY_CPU) && !row)
        labels_add(labels, "cpu", LABEL_OTHER);
    if (pid && row)
        add_number(labels, "pid", row->who->pid);
    if (tid && row)
        add_number(labels, "tid", row->who->tid);
}

bool labels_of_owner(label_text *labels, const char *cgroup)
{
    struct cgroup_owner owner;

    cgroup_owner_of(cgroup, &owner);
    labels_reset(labels);
    labels_add(labels, "cgroup", cgroup);
    labels_add(labels, "container", owner.container);
    labels_add(labels, "unit", owner.unit);
    return *owner.container || *owner.unit;
}
