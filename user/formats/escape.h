/* Untrusted text, written so that it stays text. Invalid UTF-8 never reaches the output. */
#pragma once

#include "base/out.h"

/* A quoted JSON string, or null for NULL. It is also safe inside an HTML script element. */
void escape_json(struct out *out, const char *text);

/* A CSV cell. One that a spreadsheet would take for a formula gets an apostrophe in front. */
void escape_csv(struct out *out, const char *text);

/* For a terminal, as text_printable() has it, uncut. Returns the columns that it took. */
int escape_terminal(struct out *out, const char *text);
