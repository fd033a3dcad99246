#include "views/rows.h"

#include <string.h>

#include "base/parse.h"
#include "records/source.h"

const char *const key_names[] = {"thread", "process", "comm", "cgroup", "cpu", "system", NULL};

#define MAX_KEYS 2

struct rows {
    struct grouping grouping;
    VEC(struct row) rows;
    VEC(struct totals *) sums; /* by row; NULL while the row has only one usage */
    struct map keys;           /* interned, so that a key's address stands for it */
    struct map by_key;         /* to the row's index plus one */
    struct map members;        /* the threads that each row has counted */
};

/* Hashed as bytes, so it has no padding. */
struct row_key {
    u64 thread;
    i32 pid;
    i32 cpu;
    char comm[COMM_SIZE];
    const char *cgroup;
};

static int add_key(void *context, const char *name)
{
    struct grouping *grouping = context;

    for (int key = 0; key < KEY_COUNT; key++) {
        if (strcasecmp(name, key_names[key]) != 0)
            continue;
        if (!grouping->keys)
            grouping->first = key;
        grouping->keys |= 1U << key;
        return 0;
    }
    return fail_usage("--by does not know '%s': use thread, process, comm, cgroup, cpu or system",
                      name);
}

int grouping_parse(struct grouping *grouping, const char *text)
{
    *grouping = (struct grouping){0};

    int count = parse_list(text, add_key, grouping);

    if (count < 0)
        return count;
    if (!count || count > MAX_KEYS)
        return fail_usage("--by takes one key or two, such as thread,cpu");
    if (count > 1 && grouping_has(grouping, KEY_SYSTEM))
        return fail_usage("--by system is everything in one row: give the other key alone");
    return 0;
}

static bool has_idle(const struct grouping *grouping)
{
    return grouping->first == KEY_CPU || grouping->first == KEY_SYSTEM;
}

bool grouping_has_fixed_rows(const struct grouping *grouping)
{
    return has_idle(grouping) && grouping->keys == 1U << grouping->first;
}

unsigned grouping_wants(const struct grouping *grouping)
{
    return WANT_TOTALS | (grouping_has(grouping, KEY_CPU) ? WANT_PER_CPU : 0) |
           (grouping_has(grouping, KEY_CGROUP) ? WANT_CGROUPS : 0) |
           (has_idle(grouping) ? WANT_IDLE : 0);
}

struct rows *rows_new(const struct grouping *grouping)
{
    struct rows *rows = xcalloc(1, sizeof(*rows));

    rows->grouping = *grouping;
    return rows;
}

static void empty(struct rows *rows)
{
    vec_for_each (sum, &rows->sums) {
        if (*sum)
            totals_clear(*sum);
        free(*sum);
    }
    vec_shrink(&rows->rows);
    vec_shrink(&rows->sums);
    rows->rows.count = rows->sums.count = 0;
    map_free(&rows->keys, intern_free);
    map_free(&rows->by_key, NULL);
    map_free(&rows->members, NULL);
}

void rows_free(struct rows *rows)
{
    if (!rows)
        return;
    empty(rows);
    vec_free(&rows->rows);
    vec_free(&rows->sums);
    free(rows);
}

static u64 key_of(struct rows *rows, const struct identity *who, i32 cpu)
{
    const struct grouping *grouping = &rows->grouping;
    struct row_key key = {0};

    if (grouping->keys == 1U << KEY_THREAD)
        return who->id;
    if (grouping_has(grouping, KEY_THREAD))
        key.thread = who->id;
    if (grouping_has(grouping, KEY_PROCESS))
        key.pid = who->pid;
    if (grouping_has(grouping, KEY_CPU))
        key.cpu = cpu;
    if (grouping_has(grouping, KEY_COMM))
        memcpy(key.comm, who->comm, strnlen(who->comm, COMM_SIZE));
    if (grouping_has(grouping, KEY_CGROUP) && who->cgroup)
        key.cgroup = intern(&rows->keys, who->cgroup);
    return (size_t)intern_bytes(&rows->keys, &key, sizeof(key));
}

/* The index of the row for a key, made empty if it is new. */
static size_t row_for(struct rows *rows, const struct identity *who, i32 cpu)
{
    u64 key = key_of(rows, who, cpu);
    size_t found = (size_t)map_get(&rows->by_key, key);
    static const struct totals nothing;

    if (found)
        return found - 1;
    *vec_add(&rows->rows) = (struct row){who, cpu, 0, UNMEASURED, &nothing};
    *vec_add(&rows->sums) = NULL;
    map_put(&rows->by_key, key, (void *)rows->rows.count); // NOLINT(performance-no-int-to-ptr)
    return rows->rows.count - 1;
}

/* Whether this is the first that the row sees of a thread. */
static bool is_new_member(struct rows *rows, size_t index, const struct identity *who)
{
    size_t before = rows->members.count;

    if (grouping_has(&rows->grouping, KEY_THREAD))
        return !rows->rows.items[index].threads;
    map_put(&rows->members, hash_bytes((u64[]){who->id, index}, 2 * sizeof(u64)), rows);
    return rows->members.count > before;
}

static void add_usage(struct rows *rows, const struct usage *usage)
{
    size_t index = row_for(rows, usage->who, usage->cpu);
    struct totals **sum = &rows->sums.items[index];
    struct row *row = &rows->rows.items[index];

    if (!row->threads) {
        row->totals = usage->totals;
    } else {
        if (!*sum) {
            *sum = xcalloc(1, sizeof(**sum));
            totals_add(*sum, row->totals);
            row->totals = *sum;
        }
        totals_add(*sum, usage->totals);
    }
    /* A thread that has exited may have had an older name for its process than the leader has. */
    if (!row->threads || usage->who->tid == usage->who->pid || usage->who->id == row->who->id)
        row->who = usage->who;
    row->threads += is_new_member(rows, index, usage->who);
}

static void add_idle(struct rows *rows, const struct report *report)
{
    static const struct identity nobody;
    const struct grouping *grouping = &rows->grouping;
    i64 all = 0;

    for (size_t cpu = 0; cpu < report->cpu_limit; cpu++) {
        if (report->idle_ns[cpu] == UNMEASURED)
            continue;
        all += report->idle_ns[cpu];
        if (grouping_has_fixed_rows(grouping))
            row_for(rows, &nobody, (i32)cpu);
    }
    vec_for_each (row, &rows->rows) {
        if (grouping->first == KEY_SYSTEM)
            row->idle_ns = all;
        else if ((size_t)row->cpu < report->cpu_limit)
            row->idle_ns = report->idle_ns[row->cpu];
    }
}

struct row *rows_group(struct rows *rows, const struct report *report, size_t *count)
{
    empty(rows);
    for (size_t i = 0; i < report->count; i++)
        add_usage(rows, &report->usages[i]);
    if (has_idle(&rows->grouping) && report->idle_ns)
        add_idle(rows, report);
    *count = rows->rows.count;
    vec_reserve(&rows->rows, 1);
    return rows->rows.items;
}

const char *row_comm(const struct grouping *grouping, const struct row *row)
{
    bool of_thread = grouping_has(grouping, KEY_THREAD) || grouping_has(grouping, KEY_COMM);

    return of_thread ? row->who->comm : row->who->process;
}
