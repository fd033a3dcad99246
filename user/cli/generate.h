/* Manual pages and shell completion, made from the tables of commands and flags as --help is. */
#pragma once

#include "cli/command.h"

/* tidemark-COMMAND(1), or tidemark(1) for NULL. */
void generate_manual(struct out *out, const struct command *command);

void generate_bash(struct out *out);
void generate_zsh(struct out *out);
