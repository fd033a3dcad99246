#include "formats/profile/tally.h"

#include <limits.h>
#include <stdio.h>

#include "base/text.h"

/* The most that text_printable() makes of one byte: \xNN. */
#define ESCAPE_SIZE 4

struct tally {
    const struct profile_output *output;
    const struct tally_style *style;
    VEC(char) text; /* of the entry at hand */
    struct map pool;
    struct map frame_texts;
    struct map by_text;
    VEC(struct tally_row *) rows;
};

void tally_text(struct tally *tally, const char *trusted)
{
    size_t size = strlen(trusted);

    vec_reserve(&tally->text, tally->text.count + size + 1);
    memcpy(tally->text.items + tally->text.count, trusted, size + 1);
    tally->text.count += size;
}

void tally_name(struct tally *tally, const char *untrusted)
{
    size_t room = (strlen(untrusted) + 2) * ESCAPE_SIZE;

    vec_reserve(&tally->text, tally->text.count + room);
    char *at = tally->text.items + tally->text.count;
    text_printable(at, room, *untrusted ? untrusted : "\"\"", INT_MAX);
    for (; *at; at++, tally->text.count++)
        if (*at == tally->style->separator)
            *at = ':';
}

void tally_line_number(struct tally *tally, i32 line)
{
    char text[16];

    (void)snprintf(text, sizeof(text), ":%d", line);
    tally_text(tally, text);
}

void tally_frame(struct tally *tally, const struct frame *frame)
{
    const char *known = map_get(&tally->frame_texts, (u64)frame);
    size_t start = tally->text.count;

    if (known) {
        tally_text(tally, known);
        return;
    }
    tally->style->frame(tally, tally->output, frame);
    known = intern_bytes(&tally->pool, tally->text.items + start, tally->text.count - start);
    map_put(&tally->frame_texts, (u64)frame, (void *)known);
}

static void add_profile(struct tally *tally, const struct profile *profile, int side)
{
    vec_for_each (entry, &profile->entries) {
        tally->text.count = 0;
        tally->style->entry(tally, tally->output, entry);

        const char *text = intern_bytes(&tally->pool, tally->text.items, tally->text.count);
        struct tally_row *row = map_get(&tally->by_text, (u64)text);
        if (!row) {
            row = xcalloc(1, sizeof(*row));
            row->text = text;
            map_put(&tally->by_text, (u64)text, row);
            *vec_add(&tally->rows) = row;
        }
        row->samples[side] += entry->samples;
        row->weight[side] += entry->weight;
    }
}

struct tally *tally_new(const struct profile_output *output, const struct tally_style *style)
{
    struct tally *tally = xcalloc(1, sizeof(*tally));

    tally->output = output;
    tally->style = style;
    add_profile(tally, output->profile, 0);
    if (output->baseline)
        add_profile(tally, output->baseline, 1);
    if (tally->rows.count)
        qsort(tally->rows.items, tally->rows.count, sizeof(struct tally_row *), style->compare);
    return tally;
}

void tally_free(struct tally *tally)
{
    map_free(&tally->by_text, free);
    map_free(&tally->frame_texts, NULL);
    map_free(&tally->pool, intern_free);
    vec_free(&tally->rows);
    vec_free(&tally->text);
    free(tally);
}

struct tally_row *const *tally_rows(const struct tally *tally, size_t *count)
{
    *count = tally->rows.count;
    return tally->rows.items;
}
