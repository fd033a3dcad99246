/* --help, made from the tables of commands and flags. */
#pragma once

#include "cli/command.h"

/* The overview, which is that of the default command with a list of the others. */
void help_overview(const struct command *default_command);
void help_command(const struct command *command);
