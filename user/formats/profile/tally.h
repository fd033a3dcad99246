/* The entries of a profile and its baseline, summed by a text that is made for each. */
#pragma once

#include "formats/profile/formats.h"

struct tally_row {
    const char *text;
    i64 samples[2]; /* the profile's, then the baseline's */
    i64 weight[2];
};

struct tally;

struct tally_style {
    /* Makes the text of an entry with the functions below. */
    void (*entry)(struct tally *tally, const struct profile_output *output,
                  const struct profile_entry *entry);
    /* Makes the text of a frame. Called once for each. */
    void (*frame)(struct tally *tally, const struct profile_output *output,
                  const struct frame *frame);
    int (*compare)(const void *a, const void *b); /* of two pointers to a struct tally_row * */
    char separator;                               /* a character that no name may bring, or 0 */
};

struct tally *tally_new(const struct profile_output *output, const struct tally_style *style);
void tally_free(struct tally *tally);

/* Sorted by the style. */
struct tally_row *const *tally_rows(const struct tally *tally, size_t *count);

void tally_text(struct tally *tally, const char *trusted);
void tally_name(struct tally *tally, const char *untrusted);
void tally_line_number(struct tally *tally, i32 line);
void tally_frame(struct tally *tally, const struct frame *frame);
