#include "formats/table.h"

#include <limits.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/digits.h"
#include "base/text.h"

#define GAP 1
#define CELL_SIZE 4096

/* Text is not cut below the length of a thread's name. */
#define NARROWEST_TEXT (COMM_SIZE - 1)

struct cell {
    size_t offset; /* of its text */
    int size;
    int columns;
    bool faint;
};

struct table {
    const struct field *fields;
    size_t count;
    int *widths; /* 0 for a column that is not shown */
    VEC(struct cell) cells;
    VEC(char) text;
};

struct table *table_new(const struct field *fields, size_t count)
{
    struct table *table = xcalloc(1, sizeof(*table));

    table->fields = fields;
    table->count = count;
    table->widths = xcalloc(count, sizeof(*table->widths));
    return table;
}

void table_free(struct table *table)
{
    if (!table)
        return;
    vec_free(&table->cells);
    vec_free(&table->text);
    free(table->widths);
    free(table);
}

static struct short_text number_text(enum field_type type, i64 number)
{
    struct short_text result;

    if (type == FIELD_DURATION)
        return text_duration(number);
    if (type == FIELD_COUNT || number == UNMEASURED)
        return text_count(number);
    if (type == FIELD_SHARE)
        snprintf(result.text, sizeof(result.text), "%.1f%%", (double)number / 1e4);
    else if (type == FIELD_FLAG)
        snprintf(result.text, sizeof(result.text), "%s", number ? "yes" : "no");
    else
        *digits_of_integer(result.text, number) = '\0';
    return result;
}

/* Room for the text of one more cell. */
static char *cell_room(struct table *table)
{
    vec_reserve(&table->text, table->text.count + CELL_SIZE);
    return table->text.items + table->text.count;
}

static void close_cell(struct table *table, int size, int columns, bool faint)
{
    *vec_add(&table->cells) = (struct cell){table->text.count, size, columns, faint};
    table->text.count += size + 1;
}

static void add_text(struct table *table, const char *text, bool faint)
{
    char *copy = cell_room(table);
    int columns = text_printable(copy, CELL_SIZE, text, INT_MAX);

    close_cell(table, (int)strlen(copy), columns, faint);
}

static void add_number(struct table *table, enum field_type type, i64 number)
{
    struct short_text *text = (struct short_text *)cell_room(table);
    int size = 0;

    /* So soon after its bytes were stored, strlen()'s wide load would wait for them all. */
    for (*text = number_text(type, number); text->text[size];)
        size++;
    close_cell(table, size, size, number == UNMEASURED || (!number && type != FIELD_ID));
}

static void add_titles(struct table *table)
{
    for (size_t i = 0; i < table->count; i++)
        add_text(table, table->fields[i].title ? table->fields[i].title : "", false);
}

void table_add(struct table *table, const union value *values)
{
    if (!table->cells.count)
        add_titles(table);
    for (size_t i = 0; i < table->count; i++) {
        const struct field *field = &table->fields[i];

        if (!field->title)
            *vec_add(&table->cells) = (struct cell){0};
        else if (field->type == FIELD_TEXT)
            add_text(table, values[i].text ? values[i].text : "-", !values[i].text);
        else
            add_number(table, field->type, values[i].number);
    }
}

/* Sets each column to its widest cell, and returns the width of a line. */
static int measure(struct table *table)
{
    int total = -GAP;

    for (size_t i = 0; i < table->count; i++) {
        int width = 0;

        for (size_t at = i; at < table->cells.count; at += table->count)
            width = (int)max_i64(width, table->cells.items[at].columns);
        table->widths[i] = width;
        total += width ? width + GAP : 0;
    }
    return total;
}

static void shrink(struct table *table, int excess)
{
    for (size_t i = table->count; excess > 0 && i--;) {
        if (table->fields[i].type != FIELD_TEXT)
            continue;

        int cut = (int)clamp_i64(table->widths[i] - NARROWEST_TEXT, 0, excess);

        table->widths[i] -= cut;
        excess -= cut;
    }
    for (size_t i = table->count; excess > 0 && i--;) {
        if (table->fields[i].type != FIELD_TEXT && table->widths[i]) {
            excess -= table->widths[i] + GAP;
            table->widths[i] = 0;
        }
    }
}

static void write_line(const struct table *table, const struct cell *cells, struct out *out,
                       bool colour)
{
    int padding = 0;

    for (size_t i = 0; i < table->count; i++) {
        const char *text = table->text.items + cells[i].offset;
        bool left = table->fields[i].type == FIELD_TEXT;
        int room = table->widths[i] - cells[i].columns;
        size_t size = cells[i].size;
        char cut[CELL_SIZE];

        if (!table->widths[i])
            continue;
        if (room < 0) {
            room = table->widths[i] - text_printable(cut, sizeof(cut), text, table->widths[i]);
            text = cut;
            size = strlen(cut);
        }
        out_repeat(out, ' ', padding + (left ? 0 : room));
        if (colour && cells[i].faint)
            out_printf(out, STYLE_FAINT "%s" STYLE_PLAIN, text);
        else
            out_bytes(out, text, size);
        padding = GAP + (left ? room : 0);
    }
}

void table_write(struct table *table, struct out *out)
{
    bool colour = out_has_colour(out);
    int columns = out_columns(out);

    if (!table->cells.count)
        add_titles(table);

    int width = measure(table);

    if (columns)
        shrink(table, width - columns);
    for (size_t at = 0; at < table->cells.count; at += table->count) {
        bool bold = colour && !at;

        out_string(out, bold ? STYLE_BOLD : "");
        write_line(table, &table->cells.items[at], out, colour);
        out_string(out, bold ? STYLE_PLAIN "\n" : "\n");
    }
    vec_shrink(&table->cells);
    vec_shrink(&table->text);
    table->cells.count = table->text.count = 0;
}
