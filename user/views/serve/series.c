#include "views/serve/series.h"

#include <search.h>
#include <string.h>

#include "views/serve/labels.h"

/* Closest together from 0.26 to 67 ms, where alerts are set. */
const i64 wait_bounds_ns[WAIT_BOUNDS] = {
    1 << 12, 1 << 14, 1 << 16, 1 << 18, 1 << 19, 1 << 20, 1 << 21,
    1 << 22, 1 << 23, 1 << 24, 1 << 25, 1 << 26, 1 << 28, 1 << 30,
};

/* Groups are told apart by their labels, so that no scrape can hold the same series twice. */
static int compare_labels(const void *a, const void *b)
{
    return strcmp(((const struct series *)a)->labels, ((const struct series *)b)->labels);
}

static void group_free(void *pointer)
{
    struct series *group = pointer;

    free(group->labels);
    free(group->owner);
    free(group);
}

struct series_set *series_new(const struct grouping *grouping, const struct series_limits *limits)
{
    struct series_set *set = xcalloc(1, sizeof(*set));
    label_text labels = {0};

    set->grouping = *grouping;
    set->limits = *limits;
    set->rows = rows_new(grouping);
    labels_of_row(&labels, grouping, NULL);
    set->other.labels = labels.items;
    return set;
}

void series_free(struct series_set *set)
{
    if (!set)
        return;
    tdestroy(set->by_labels, group_free);
    vec_free(&set->groups);
    vec_for_each (loss, &set->losses)
        free(loss->labels);
    vec_free(&set->losses);
    vec_free(&set->idle_ns);
    rows_free(set->rows);
    free(set->other.labels);
    free(set);
}

static void count_waits(struct series *group, const struct histogram *waits)
{
    int bound = 0;

    for (u32 bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        if (bound < WAIT_BOUNDS && bucket_floor(bucket) == wait_bounds_ns[bound])
            bound++;
        group->waits[bound] += (i64)histogram_count(waits, bucket);
    }
}

static void count_row(struct series_set *set, struct series *group, const struct totals *totals)
{
    for (int state = 0; state < STATE_COUNT; state++) {
        i64 ns = max_i64(totals->ns[state], 0);

        group->ns[state] += ns;
        set->all_ns[state] += ns;
    }
    group->voluntary += totals->voluntary;
    group->involuntary += totals->involuntary;
    group->migrations += totals->migrations;
    if (totals->histograms[HISTOGRAM_WAIT])
        count_waits(group, totals->histograms[HISTOGRAM_WAIT]);
}

/* Finds or makes the group of a row. NULL when it is new and there is no room. */
static struct series *group_of(struct series_set *set, const struct row *row, label_text *labels)
{
    struct series **found;
    struct series *group;

    labels_of_row(labels, &set->grouping, row);
    if (*labels->items && !strcmp(labels->items, set->other.labels))
        return NULL;
    found = tfind(&(struct series){.labels = labels->items}, &set->by_labels, compare_labels);
    if (found)
        return *found;
    if ((i64)set->groups.count >= set->limits.max_groups)
        return NULL;

    group = xcalloc(1, sizeof(*group));
    group->labels = xstrdup(labels->items);
    if (set->grouping.keys == 1U << KEY_CGROUP && row->who->cgroup &&
        labels_of_owner(labels, row->who->cgroup))
        group->owner = xstrdup(labels->items);
    if (!tsearch(group, &set->by_labels, compare_labels)) {
        group_free(group);
        return NULL;
    }
    *vec_add(&set->groups) = group;
    return group;
}

static void expire(struct series_set *set, i64 ts)
{
    size_t kept = 0;

    vec_for_each (group, &set->groups) {
        if (ts - (*group)->seen_ts <= set->limits.expire_ns) {
            set->groups.items[kept++] = *group;
            continue;
        }
        tdelete(*group, &set->by_labels, compare_labels);
        group_free(*group);
    }
    set->groups.count = kept;
}

static int busiest_first(const void *a, const void *b)
{
    const struct totals *x = ((const struct row *)a)->totals;
    const struct totals *y = ((const struct row *)b)->totals;
    i64 awake_x = totals_duration(x) - x->ns[STATE_SLEEP];
    i64 awake_y = totals_duration(y) - y->ns[STATE_SLEEP];

    return (awake_x < awake_y) - (awake_x > awake_y);
}

static void count_idle(struct series_set *set, const struct report *report)
{
    for (size_t cpu = 0; report->idle_ns && cpu < report->cpu_limit; cpu++) {
        i64 *sum;

        if (cpu == set->idle_ns.count)
            *vec_add(&set->idle_ns) = UNMEASURED;
        sum = &set->idle_ns.items[cpu];
        if (report->idle_ns[cpu] != UNMEASURED)
            *sum = max_i64(*sum, 0) + max_i64(report->idle_ns[cpu], 0);
    }
}

static void count_report(struct series_set *set, const struct report *report, i64 ts)
{
    label_text labels = {0};
    size_t count;
    struct row *rows = rows_group(set->rows, report, &count);

    /* The last places go to the groups that matter most. */
    if (count && set->groups.count + count > (size_t)set->limits.max_groups)
        qsort(rows, count, sizeof(*rows), busiest_first);
    set->folded = 0;
    for (size_t i = 0; i < count; i++) {
        struct series *group = group_of(set, &rows[i], &labels);

        if (!group) {
            group = &set->other;
            set->folded++;
        }
        group->seen_ts = ts;
        count_row(set, group, rows[i].totals);
    }
    vec_free(&labels);
    count_idle(set, report);
    expire(set, ts);
}

static void count_loss(struct series_set *set, const char *what, i64 count)
{
    label_text labels = {0};

    set->loss_reports++;
    if (count == UNMEASURED)
        return;
    labels_reset(&labels);
    labels_add(&labels, "what", what);
    for (size_t i = 0; i < set->losses.count; i++) {
        if (!strcmp(set->losses.items[i].labels, labels.items)) {
            set->losses.items[i].count += count;
            vec_free(&labels);
            return;
        }
    }
    *vec_add(&set->losses) = (struct loss){labels.items, count};
}

void series_add(struct series_set *set, const struct event *event)
{
    if (event->type == EVENT_REPORT)
        count_report(set, event->report, event->ts);
    else if (event->type == EVENT_LOST)
        count_loss(set, event->lost.what, event->lost.count);
}
