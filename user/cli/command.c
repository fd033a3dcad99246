/* The tables of commands and flag groups, which the linker gathers from their files. */
#include "cli/command.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern const struct command *const __start_tidemark_commands[];
extern const struct command *const __stop_tidemark_commands[];
extern const struct flag_group *const __start_tidemark_flag_groups[];
extern const struct flag_group *const __stop_tidemark_flag_groups[];
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static int compare_commands(const void *a, const void *b)
{
    return (*(const struct command *const *)a)->rank - (*(const struct command *const *)b)->rank;
}

static int compare_groups(const void *a, const void *b)
{
    return (*(const struct flag_group *const *)a)->rank -
           (*(const struct flag_group *const *)b)->rank;
}

command_list commands_visible(void)
{
    command_list list = {0};

    for (const struct command *const *command = __start_tidemark_commands;
         command < __stop_tidemark_commands; command++) {
        if (!(*command)->hidden)
            *vec_add(&list) = *command;
    }
    if (list.count)
        qsort(list.items, list.count, sizeof(void *), compare_commands);
    return list;
}

const struct command *command_find(const char *name)
{
    for (const struct command *const *command = __start_tidemark_commands;
         command < __stop_tidemark_commands; command++) {
        if (!strcmp((*command)->name, name))
            return *command;
    }
    return NULL;
}

const char *command_operands(const struct command *command)
{
    if (command->operands)
        return command->operands;
    return command_traces(command) ? "[-- PROGRAM ARGS...]" : "";
}

static bool lists(const char *names, const char *name)
{
    for (size_t length; *names; names += length + (names[length] == ' ')) {
        length = strcspn(names, " ");
        if (length == strlen(name) && !strncmp(names, name, length))
            return true;
    }
    return false;
}

const struct flag_group **command_groups(const struct command *command)
{
    size_t limit = __stop_tidemark_flag_groups - __start_tidemark_flag_groups;
    size_t array_size = (limit + 2) * sizeof(void *);
    /* The group of the command's own flags lies behind the array, and is freed with it. */
    const struct flag_group **groups = xcalloc(1, array_size + sizeof(struct flag_group));
    struct flag_group *own = (struct flag_group *)(groups + limit + 2);
    size_t first = command->flags != NULL;
    size_t count = first;

    *own =
        (struct flag_group){.title = "Options", .commands = command->name, .flags = command->flags};
    groups[0] = first ? own : NULL;
    for (size_t i = 0; i < limit; i++) {
        const struct flag_group *group = __start_tidemark_flag_groups[i];

        if (!group->commands || lists(group->commands, command->name))
            groups[count++] = group;
    }
    qsort(groups + first, count - first, sizeof(void *), compare_groups);
    return groups;
}

flag_list command_flags(const struct command *command)
{
    const struct flag_group **groups = command_groups(command);
    flag_list flags = {0};

    for (size_t i = 0; groups[i]; i++) {
        for (const struct flag *flag = groups[i]->flags; flag && flag->name; flag++)
            *vec_add(&flags) = flag;
    }
    free(groups);
    return flags;
}

bool command_traces(const struct command *command)
{
    return lists(TRACING_COMMANDS, command->name);
}
