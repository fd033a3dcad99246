/* A profile that is read from a file: a recording, or folded stacks. */
#pragma once

#include "records/source.h"
#include "views/profile.h"

struct profile_input {
    struct profile profile; /* starts empty, with its mode and choice of frames */
    bool folded;
    struct source *source; /* owns the frames of a recording; may be NULL */
    struct source_config config;
};

/* Whether a file is one that has no chance of being a recording. */
bool is_text_file(const char *path);

/*
 * Reads a whole file. Of the filters in `like`, a recording gets those that hold from one run to
 * another: names, cgroups and users. Returns 0, FAILED or BAD_USAGE.
 */
int profile_input_read(struct profile_input *input, const char *path,
                       const struct source_config *like);

/* Reduces the profile to what folded stacks keep of it. Returns 0 or FAILED. */
int profile_input_fold(struct profile_input *input, bool lines);

void profile_input_close(struct profile_input *input);
