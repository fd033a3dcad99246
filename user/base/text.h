/* Untrusted names and numbers as a person reads them. */
#pragma once

#include "types.h"

/* The length of the valid UTF-8 character at `text`, which goes to `code`; 0 if it is not one. */
int utf8_decode(const char *text, u32 *code);

/* The first character of some text as a terminal may be given it. */
struct glyph {
    char bytes[5];
    int size;     /* of `bytes` */
    int columns;  /* that they take */
    int consumed; /* bytes of the text */
};
struct glyph text_glyph(const char *text);

/*
 * Copies `text` so that a terminal shows it and obeys nothing in it: control characters, direction
 * overrides and invalid bytes become \xNN. What exceeds `columns` or the buffer is cut, and ends in
 * "~". Returns the columns that the copy takes.
 */
int text_printable(char *buffer, size_t size, const char *text, int columns);

/* Three figures and a unit: "0", "850ns", "12.3ms", "2.50s", "14.0m". UNMEASURED gives "-". */
struct short_text {
    char text[24];
};
struct short_text text_duration(i64 ns);

/* "9999", "12.3k", "4.56M". UNMEASURED gives "-". */
struct short_text text_count(i64 count);

enum time_style {
    TIME_SECONDS,   /* "12345.678" */
    TIME_OF_DAY,    /* of a realtime, in the local zone: "14:03:07.678" */
    TIME_WITH_DATE, /* "2026-03-01 14:03:07.678" */
};

/* A point in time, cut after at most 9 decimals. */
struct time_text {
    char text[40];
};
struct time_text text_time(i64 ns, enum time_style style, int decimals);

/* The decimals that tell apart times which are this far from each other; 0 for a step of 0. */
int time_decimals(i64 step_ns);
