#include "cli/help.h"

#include <argp.h>
#include <stdio.h>

static char *flag_help(const struct command *command, const struct flag *flag)
{
    const char *const *choices = flag_choices(command, flag);

    if (!choices)
        return xstrdup(flag->help);

    char *list = choices_text(choices);
    char *help = xasprintf("%s. Values: %s", flag->help, list);

    free(list);
    return help;
}

static void print_flags(const struct command *command)
{
    const struct flag_group **groups = command_groups(command);
    VEC(struct argp_option) options = {0};

    for (int i = 0; groups[i]; i++) {
        *vec_add(&options) =
            (struct argp_option){.doc = xasprintf("%s:", groups[i]->title), .group = i + 1};
        for (const struct flag *flag = groups[i]->flags; flag && flag->name; flag++)
            *vec_add(&options) = (struct argp_option){
                flag->name, flag->letter, flag->arg, 0, flag_help(command, flag), i + 1};
    }
    *vec_add(&options) = (struct argp_option){0};

    /* Argp would add a sentence about arguments to long and short options. */
    setenv("ARGP_HELP_FMT", "no-dup-args-note", 0);
    argp_help(&(struct argp){.options = options.items}, stdout, ARGP_HELP_LONG, NULL);
    vec_for_each (option, &options)
        free((char *)option->doc);
    vec_free(&options);
    free(groups);
}

static void print_examples(const struct command *command)
{
    if (command->examples)
        puts("\nExamples:");
    for (const struct example *example = command->examples; example && example->line; example++)
        printf("  %s\n      %s\n", example->line, example->purpose);
}

void help_command(const struct command *command)
{
    printf("Usage: tidemark %s [OPTIONS] %s\n\n", command->name, command_operands(command));
    argp_help(&(struct argp){.doc = command->description ? command->description : command->summary},
              stdout, ARGP_HELP_PRE_DOC, NULL);
    putchar('\n');
    print_flags(command);
    print_examples(command);
}

void help_overview(const struct command *default_command)
{
    command_list commands = commands_visible();

    puts("Usage: tidemark [COMMAND] [OPTIONS] [-- PROGRAM ARGS...]\n\n"
         "Shows where every thread's time went, in which code, and because of whom.\n\n"
         "Commands:");
    vec_for_each (command, &commands)
        printf("  %-9s %s\n", (*command)->name, (*command)->summary);
    vec_free(&commands);
    printf("\n'tidemark COMMAND --help' describes each. The default is %s, which takes:\n\n",
           default_command->name);
    print_flags(default_command);
    print_examples(default_command);
}
