/* Manual pages, in the man macros of roff. */
#include "cli/generate.h"

/* Text that roff prints as it is, with hyphens and quotes that can be pasted into a shell. */
static void text(struct out *out, const char *at)
{
    for (bool starts_line = true; *at; starts_line = *at++ == '\n') {
        const char *special = *at == '-'    ? "\\-"
                              : *at == '\\' ? "\\e"
                              : *at == '\'' ? "\\(aq"
                              : *at == '`'  ? "\\(ga"
                                            : NULL;

        if (starts_line && *at == '.')
            out_string(out, "\\&");
        if (special)
            out_string(out, special);
        else
            out_char(out, *at);
    }
}

/* Roff as it is, then text, then the end of the line. */
static void line(struct out *out, const char *roff, const char *words)
{
    out_string(out, roff);
    text(out, words);
    out_char(out, '\n');
}

static void write_flag(struct out *out, const struct command *command, const struct flag *flag)
{
    const char *const *choices = flag_choices(command, flag);

    out_string(out, ".TP\n");
    if (flag->letter)
        out_printf(out, "\\fB\\-%c\\fR, ", flag->letter);
    out_string(out, "\\fB\\-\\-");
    text(out, flag->name);
    line(out, flag->arg ? "\\fR \\fI" : "", flag->arg ? flag->arg : "");
    line(out, "\\fR", flag->help);
    if (choices) {
        char *list = choices_text(choices);

        line(out, ".br\nValues: ", list);
        free(list);
    }
}

static void write_flags(struct out *out, const struct command *command)
{
    const struct flag_group **groups = command_groups(command);

    out_string(out, ".SH OPTIONS\n");
    for (size_t i = 0; groups[i]; i++) {
        if (groups[i]->flags != command->flags)
            line(out, ".SS ", groups[i]->title);
        for (const struct flag *flag = groups[i]->flags; flag && flag->name; flag++)
            write_flag(out, command, flag);
    }
    free(groups);
}

static void write_command(struct out *out, const struct command *command)
{
    out_printf(out, ".SH NAME\ntidemark\\-%s", command->name);
    line(out, " \\- ", command->summary);
    out_printf(out, ".SH SYNOPSIS\n.B tidemark %s\n", command->name);
    line(out, "[OPTIONS] ", command_operands(command));
    line(out, ".SH DESCRIPTION\n", command->description ? command->description : command->summary);
    write_flags(out, command);
    if (command->examples)
        out_string(out, ".SH EXAMPLES\n");
    for (const struct example *example = command->examples; example && example->line; example++) {
        line(out, ".TP\n\\fB", example->line);
        line(out, "\\fR", example->purpose);
    }
    out_string(out, ".SH SEE ALSO\n.BR tidemark (1)\n");
}

static void write_overview(struct out *out)
{
    command_list commands = commands_visible();

    line(out, ".SH NAME\ntidemark \\- ",
         "show where every thread's time went, in which code, and because of whom");
    line(out, ".SH SYNOPSIS\n.B tidemark\n", "[COMMAND] [OPTIONS] [-- PROGRAM ARGS...]");
    line(out, ".SH DESCRIPTION\n",
         "tidemark divides the time of each thread into six states that add up exactly: run, "
         "stolen, wait, throttled, sleep and blocked. It reads the running kernel through BPF, "
         "which takes root or CAP_BPF and CAP_PERFMON, or a recording, which takes no privileges.");
    line(out, ".PP\n",
         "With -- PROGRAM it starts the program, follows it and its descendants, and ends with it. "
         "Without a command it runs stat.");
    out_string(out, ".SH COMMANDS\n");
    vec_for_each (command, &commands) {
        out_printf(out, ".TP\n.BR tidemark\\-%s (1)\n", (*command)->name);
        line(out, "", (*command)->summary);
    }
    line(out, ".SH EXIT STATUS\n",
         "0 when done, also after SIGINT, SIGTERM, SIGHUP or a closed pipe; 1 on failure; 2 on "
         "wrong usage. With PROGRAM, the status of the program.");
    line(out, ".SH FILES\n.TP\n.I share/doc/tidemark/docs/\n",
         "Under the prefix of the installation: the fields of each record, the format of "
         "recordings, limits, methods and costs.");
    vec_free(&commands);
}

void generate_manual(struct out *out, const struct command *command)
{
    out_printf(out, ".TH tidemark%s%s 1 \"\" \"tidemark " TIDEMARK_VERSION "\"\n.nh\n.ad l\n",
               command ? "\\-" : "", command ? command->name : "");
    if (command)
        write_command(out, command);
    else
        write_overview(out);
}
