#include "views/op_summary.h"

#include <string.h>

#include "base/alloc.h"
#include "base/map.h"
#include "buckets.h"

/* Each power of two has this many cells, made when it is first met. */
#define CELL_BITS 7
#define CELLS (1 << CELL_BITS)
#define OCTAVES (64 - CELL_BITS)

struct cell {
    i64 count;
    i64 max_ns;
};

struct name {
    struct op_total total;
    char text[OP_TEXT_SIZE];
    struct cell *octaves[OCTAVES];
};

struct op_summary {
    struct map by_hash;
    VEC(struct op_total *) totals;
};

struct op_summary *op_summary_new(void)
{
    return xcalloc(1, sizeof(struct op_summary));
}

static void free_name(void *value)
{
    struct name *name = value;

    for (int i = 0; i < OCTAVES; i++)
        free(name->octaves[i]);
    free(name);
}

void op_summary_free(struct op_summary *summary)
{
    if (!summary)
        return;
    map_free(&summary->by_hash, free_name);
    vec_free(&summary->totals);
    free(summary);
}

static int rank_of(const struct op *op)
{
    return (int)op->kind * 2 + op->concurrent;
}

static struct name *find_name(struct op_summary *summary, const struct op *op, const char *text,
                              size_t limit)
{
    size_t size = strnlen(text, OP_TEXT_SIZE - 1);
    u64 key = hash_bytes(text, size);
    struct name *name;

    for (; (name = map_get(&summary->by_hash, key)); key++) {
        if (rank_of(&name->total.sum) == rank_of(op) &&
            !strncmp(name->text, text, OP_TEXT_SIZE - 1))
            return name;
    }
    if (summary->totals.count >= limit)
        return NULL;
    name = xcalloc(1, sizeof(*name));
    memcpy(name->text, text, size);
    name->total.sum = op_unmeasured(op->kind);
    name->total.sum.name = name->text;
    name->total.sum.concurrent = op->concurrent;
    name->total.starved = UNMEASURED;
    map_put(&summary->by_hash, key, name);
    *vec_add(&summary->totals) = &name->total;
    return name;
}

static void add(i64 *sum, i64 value)
{
    if (value >= 0 && __builtin_add_overflow(max_i64(*sum, 0), value, sum))
        *sum = -(UNMEASURED + 1);
}

static void add_duration(struct name *name, i64 ns)
{
    u32 octave = floor_log2((u64)ns | (CELLS - 1)) - (CELL_BITS - 1);

    if (!name->octaves[octave])
        name->octaves[octave] = xcalloc(CELLS, sizeof(struct cell));

    struct cell *cell = &name->octaves[octave][(ns >> (octave ? octave - 1 : 0)) & (CELLS - 1)];

    cell->count++;
    cell->max_ns = max_i64(cell->max_ns, ns);
}

void op_summary_add(struct op_summary *summary, const struct op *op)
{
    struct name *name = find_name(summary, op, op->name, OP_SUMMARY_MAX_NAMES);

    if (!name)
        name = find_name(summary, op, "(other)", ~(size_t)0);

    struct op_total *total = &name->total;

    total->count++;
    total->max_ns = max_i64(total->max_ns, op->dur_ns);
    add_duration(name, max_i64(op->dur_ns, 0));
    add(&total->sum.dur_ns, op->dur_ns);
    add(&total->sum.run_ns, op->run_ns);
    add(&total->sum.wait_ns, op->wait_ns);
    add(&total->sum.throttled_ns, op->throttled_ns);
    if (op_verdict(op))
        add(&total->starved, op_starved(op));
}

static int compare_totals(const void *a, const void *b)
{
    const struct op *first = &(*(const struct op_total *const *)a)->sum;
    const struct op *second = &(*(const struct op_total *const *)b)->sum;

    if (rank_of(first) != rank_of(second))
        return rank_of(first) - rank_of(second);
    if (first->dur_ns != second->dur_ns)
        return first->dur_ns > second->dur_ns ? -1 : 1;
    return strcmp(first->name, second->name);
}

const struct op_total *const *op_summary_totals(struct op_summary *summary, size_t *count)
{
    *count = summary->totals.count;
    if (*count)
        qsort(summary->totals.items, *count, sizeof(*summary->totals.items), compare_totals);
    return (const struct op_total *const *)summary->totals.items;
}

i64 op_total_quantile(const struct op_total *total, int permille)
{
    const struct name *name = (const struct name *)total;
    i64 rank = max_i64((total->count * permille + 999) / 1000, 1);

    for (int octave = 0; octave < OCTAVES; octave++) {
        for (int i = 0; name->octaves[octave] && i < CELLS; i++) {
            rank -= name->octaves[octave][i].count;
            if (rank <= 0)
                return name->octaves[octave][i].max_ns;
        }
    }
    return total->max_ns;
}
