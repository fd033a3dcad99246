/* The flags that mean the same under every command. */
#include <pwd.h>

#include "base/parse.h"
#include "cli/command.h"

static int add_id(void *context, const char *text)
{
    const struct flag *flag = context;
    i64 id;

    if (!parse_integer(text, 1, MAX_TID, &id))
        return fail_usage("--%s cannot be '%s': give ids from 1 to %d, as ps shows them%s",
                          flag->name, text, MAX_TID,
                          *text >= 'A' ? "; --comm selects by name" : "");
    *vec_add((id_list *)flag->value) = (i32)id;
    return 0;
}

static int add_user(void *context, const char *text)
{
    const struct flag *flag = context;
    i64 uid;

    if (!parse_integer(text, 0, 0xfffffffe, &uid)) {
        const struct passwd *user = getpwnam(text);

        if (!user)
            return fail_usage("there is no user '%s': give a name or a numeric uid", text);
        uid = user->pw_uid;
    }
    *vec_add((id_list *)flag->value) = (i32)uid;
    return 0;
}

/* An empty list, as from a pidof that found nothing, must not come to mean the whole system. */
static int set_list(const struct flag *flag, const char *text, int (*add)(void *, const char *))
{
    int count = parse_list(text, add, (void *)flag);

    if (!count)
        return fail_usage("--%s is empty: if it came from pidof or pgrep, nothing matched",
                          flag->name);
    return count < 0 ? count : 0;
}

static int set_ids(const struct flag *flag, const char *text)
{
    return set_list(flag, text, add_id);
}

/* To exclude nothing is harmless. */
static int set_excluded_ids(const struct flag *flag, const char *text)
{
    return (int)min_i64(parse_list(text, add_id, (void *)flag), 0);
}

static int set_users(const struct flag *flag, const char *text)
{
    return set_list(flag, text, add_user);
}

static int set_duration(const struct flag *flag, const char *text)
{
    int err = flag_duration(flag, text);

    if (!err && !request.source.duration_ns)
        return fail_usage("--duration cannot be 0: leave it out to run until stopped");
    return err;
}

static int check_selection(void)
{
    const struct source_config *source = &request.source;

    if (source->run_as && !source->program)
        return fail_usage("--run-as needs a program: add -- PROGRAM");
    if (source->selection.children && !source->program &&
        !selection_includes_some(&source->selection))
        return fail_usage("--children needs processes to start from: add --pid");
    return 0;
}

#define SELECTION(member) (&request.source.selection.member)

static const struct flag_group selection_group = {
    .title = "Selection (filters repeat and add up; none means the whole system)",
    .rank = 1,
    .commands = TRACING_COMMANDS,
    .prepare = check_selection,
    .flags =
        (const struct flag[]){
            {"pid", 'p', "N[,N...]", "Every thread of these processes, present and future", set_ids,
             SELECTION(pids)},
            {"tid", 't', "N[,N...]", "These threads", set_ids, SELECTION(tids)},
            {"comm", 'n', "GLOB", "Threads whose own name or whose process's name matches",
             flag_texts, SELECTION(comms)},
            {"cgroup", 'G', "PATH", "Threads in this cgroup or below it", flag_texts,
             SELECTION(cgroups)},
            {"user", 'u', "USER", "Threads of this user, by name or uid", set_users,
             SELECTION(uids)},
            {"children", 0, NULL, "Also the descendants of selected processes", flag_true,
             SELECTION(children)},
            {"exclude-pid", 0, "N[,N...]", "Leave out these processes", set_excluded_ids,
             SELECTION(exclude_pids)},
            {"exclude-tid", 0, "N[,N...]", "Leave out these threads", set_excluded_ids,
             SELECTION(exclude_tids)},
            {"exclude-comm", 0, "GLOB", "Leave out threads or processes with this name", flag_texts,
             SELECTION(exclude_comms)},
            {"control", 0, "FIFO",
             "Change the selection while running, with lines such as 'add pid N' or 'remove tid N'",
             flag_text, &request.source.control},
            {"run-as", 0, "USER", "Start PROGRAM as this user", flag_text, &request.source.run_as},
            {0},
        },
};
REGISTER_FLAG_GROUP(selection_group);

static const struct flag_group duration_group = {
    .title = "Length of the run",
    .rank = 2,
    .commands = TRACING_COMMANDS,
    .flags =
        (const struct flag[]){
            {"duration", 'd', "T", "Stop after T: 500ms, 2s, 1.5m; a bare number is seconds",
             set_duration, &request.source.duration_ns},
            {0},
        },
};
REGISTER_FLAG_GROUP(duration_group);

static const struct flag_group clock_group = {
    .title = "Timestamps",
    .rank = 3,
    .commands = "stat top trace record why profile gc",
    .flags =
        (const struct flag[]){
            {"clock", 0, "NAME", "The clock that times are given on", flag_choice,
             &request.source.clock, clock_names},
            {0},
        },
};
REGISTER_FLAG_GROUP(clock_group);

static const struct flag_group output_group = {
    .title = "Output",
    .rank = 4,
    .commands = "stat trace why profile gc check",
    .flags =
        (const struct flag[]){
            {"format", 'f', "NAME", "The format; by default, from the extension of --output",
             flag_choice, &request.format},
            {"output", 'o', "FILE", "Write to FILE in place of standard output", flag_text,
             &request.output},
            {0},
        },
};
REGISTER_FLAG_GROUP(output_group);
