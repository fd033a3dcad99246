/* From the command line to `request`, and to the values that flags point to. */
#pragma once

#include "cli/command.h"

/* What it asks for besides. */
struct arguments {
    bool command_named;
    bool help;
    bool version;
    bool verbose;
};

/* `argv` must last as long as the request. Returns 0 or BAD_USAGE. */
int arguments_parse(struct arguments *arguments, int argc, char **argv);
