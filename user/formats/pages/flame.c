/* The flame graph page. It gets the stacks as a tree of shared callers, and lays them out. */
#include "formats/escape.h"
#include "formats/fields.h"
#include "formats/numbering.h"
#include "formats/pages/page.h"
#include "formats/profile/formats.h"

EMBED(flame_style, "flame.css");
EMBED(flame_body, "flame.html");
EMBED(flame_script, "flame_tree.js,flame_graph.js,flame.js");

static const struct page flame_page = {"tidemark profile", flame_style, flame_body, flame_script};

/* Frames that the page shows alike. */
struct label {
    const char *name;
    const char *module;
    const char *file;
    i64 line;
    i64 kind; /* STAND_IN for what is no frame */
};

#define STAND_IN (-1)

/* All are numbered from 1. Node 0 is the root. */
struct tables {
    bool lines;
    struct map texts;
    struct numbering label_numbers;
    struct map frame_labels;
    VEC(struct label) labels;
    struct map node_numbers; /* by parent and label */
    VEC(i64) nodes;          /* for each: how many nodes back its parent is, and its label */
    struct map stack_nodes;
    struct map thread_numbers;
    VEC(const struct profile_thread *) threads;
    VEC(i64) entries; /* for each: side, thread, node, state, samples and weight */
};

static const char *text_of(struct tables *tables, const char *text)
{
    return intern(&tables->texts, text ? text : "");
}

static i64 label_of(struct tables *tables, const struct frame *frame, int kind)
{
    struct label label = {text_of(tables, frame->name), text_of(tables, frame->module),
                          text_of(tables, tables->lines ? frame->file : NULL),
                          tables->lines ? frame->line : 0, kind};
    i64 number;

    if (number_of(&tables->label_numbers, &label, sizeof(label), &number))
        *vec_add(&tables->labels) = label;
    return number;
}

static i64 child_of(struct tables *tables, i64 parent, i64 label)
{
    u64 key = (u64)parent << 32 | (u64)label;
    i64 node = (i64)map_get(&tables->node_numbers, key);

    if (node)
        return node;
    node = (i64)tables->node_numbers.count + 1;
    map_put(&tables->node_numbers, key, (void *)node);
    *vec_add(&tables->nodes) = node - parent;
    *vec_add(&tables->nodes) = label;
    return node;
}

static i64 stand_in_under(struct tables *tables, i64 parent, const char *name)
{
    return child_of(tables, parent, label_of(tables, &(struct frame){.name = name}, STAND_IN));
}

static i64 node_of(struct tables *tables, const struct profile_entry *entry)
{
    const struct stack *stack = entry->stack;
    i64 node = (i64)map_get(&tables->stack_nodes, (u64)stack);

    if (node)
        return node;
    if (stack && stack->cut)
        node = stand_in_under(tables, node, CUT_FRAME);
    for (u32 i = stack ? stack->depth : 0; i-- > 0;) {
        const struct frame *frame = stack->frames[i];
        i64 label = (i64)map_get(&tables->frame_labels, (u64)frame);

        if (!label) {
            label = label_of(tables, frame, frame->kind);
            map_put(&tables->frame_labels, (u64)frame, (void *)label);
        }
        node = child_of(tables, node, label);
    }
    if (profile_stand_in(entry))
        node = stand_in_under(tables, node, profile_stand_in(entry));
    map_put(&tables->stack_nodes, (u64)stack, (void *)node);
    return node;
}

static i64 thread_of(struct tables *tables, const struct profile_thread *thread)
{
    if (!map_get(&tables->thread_numbers, (u64)thread)) {
        *vec_add(&tables->threads) = thread;
        map_put(&tables->thread_numbers, (u64)thread, (void *)tables->threads.count);
    }
    return (i64)map_get(&tables->thread_numbers, (u64)thread);
}

static void add_entries(struct tables *tables, const struct profile *profile, int side)
{
    vec_for_each (entry, &profile->entries) {
        i64 row[] = {side,
                     thread_of(tables, entry->thread),
                     node_of(tables, entry),
                     entry->state,
                     entry->samples,
                     entry->weight};

        for (size_t i = 0; i < COUNT_OF(row); i++)
            *vec_add(&tables->entries) = row[i];
    }
}

static void write_numbers(struct out *out, const char *name, const i64 *numbers, size_t count)
{
    out_printf(out, ",\n\"%s\":[", name);
    for (size_t i = 0; i < count; i++) {
        out_repeat(out, ',', i > 0);
        out_integer(out, numbers[i]);
    }
    out_char(out, ']');
}

static void write_tables(struct out *out, const struct tables *tables)
{
    out_string(out, ",\n\"labels\":[null");
    vec_for_each (label, &tables->labels) {
        out_string(out, ",\n[");
        page_name(out, label->name);
        out_printf(out, ",\"%s\",",
                   label->kind == STAND_IN ? "note" : frame_kind_names[label->kind]);
        page_name(out, label->module);
        out_char(out, ',');
        page_name(out, label->file);
        out_printf(out, ",%lld]", label->line);
    }
    out_string(out, "],\n\"threads\":[null");
    vec_for_each (thread, &tables->threads) {
        out_printf(out, ",\n[%d,%d,", (*thread)->pid, (*thread)->tid);
        page_name(out, (*thread)->comm);
        out_char(out, ',');
        page_name(out, (*thread)->process);
        out_char(out, ']');
    }
    out_char(out, ']');
    write_numbers(out, "nodes", tables->nodes.items, tables->nodes.count);
    write_numbers(out, "entries", tables->entries.items, tables->entries.count);
}

static void write_caveat(void *out, const char *sentence)
{
    out_char(out, ',');
    page_name(out, sentence);
}

static void tables_free(struct tables *tables)
{
    map_free(&tables->texts, intern_free);
    numbering_free(&tables->label_numbers);
    map_free(&tables->frame_labels, NULL);
    map_free(&tables->node_numbers, NULL);
    map_free(&tables->stack_nodes, NULL);
    map_free(&tables->thread_numbers, NULL);
    vec_free(&tables->labels);
    vec_free(&tables->nodes);
    vec_free(&tables->threads);
    vec_free(&tables->entries);
}

void profile_write_html(struct out *out, const struct profile_output *output)
{
    const struct profile *profile = output->profile;
    struct tables tables = {.lines = output->lines};

    add_entries(&tables, profile, 0);
    if (output->baseline)
        add_entries(&tables, output->baseline, 1);

    page_begin(out, &flame_page);
    out_printf(out, "{\"diff\":%s", output->baseline ? "true" : "false");
    json_text(out, "mode", profile_mode_names[profile->mode]);
    json_text(out, "unit", profile->unit);
    page_realtime(out, profile->realtime_ns);
    json_number(out, "dur_ns", profile->dur_ns);
    out_string(out, ",\"caveats\":[\"\"");
    profile_caveats(output, write_caveat, out);
    out_char(out, ']');
    write_tables(out, &tables);
    out_char(out, '}');
    page_end(out, &flame_page);
    tables_free(&tables);
}
