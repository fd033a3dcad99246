/* The outputs of `profile`. */
#pragma once

#include "base/out.h"
#include "views/profile.h"

struct profile_output {
    const struct profile *profile;
    const struct profile *baseline; /* NULL without --diff; else in the same unit */
    i64 ts;                         /* the end, on the clock that the user chose */
    i64 stack_size;                 /* frames in a row of the report; 0 for all */
    i64 count;                      /* rows of the report; 0 for all */
    bool lines;
};

void profile_write_text(struct out *out, const struct profile_output *output);
void profile_write_json(struct out *out, const struct profile_output *output);
void profile_write_folded(struct out *out, const struct profile_output *output);
void profile_write_pprof(struct out *out, const struct profile_output *output);
void profile_write_html(struct out *out, const struct profile_output *output);

/* Stand-ins for frames, in the formats that have no other place to say such things. */
#define NO_STACK_FRAME "[no stack]"
#define CUT_FRAME "[cut]"
#define NO_FRAMES_FRAME "[other frames]" /* --frames left nothing of the stack */

/* What stands for the frames of an entry that has none; else NULL. */
const char *profile_stand_in(const struct profile_entry *entry);

/* "1.20s", or "1.20k page-faults". Free it. */
char *profile_amount(const struct profile *profile, i64 weight);

/* Calls `each` with a sentence for each thing that was cut, lost, or left without a stack. */
void profile_caveats(const struct profile_output *output,
                     void (*each)(void *context, const char *sentence), void *context);
