/* tidemark top: the totals of stat, interactively. */
#include "views/top/top.h"

#include <fcntl.h>
#include <unistd.h>

#include "cli/command.h"
#include "views/top/terminal.h"

static const char *const view_names[] = {"thread", "process", "comm", "cgroup", "cpu", NULL};
_Static_assert(COUNT_OF(view_names) == KEY_SYSTEM + 1, "the names are indexed by enum key");

static struct top_options options = {.view = KEY_THREAD, .interval_ns = SECOND};

/* PROGRAM would otherwise take every other key. */
static int keep_keys_from_program(void)
{
    int null = isatty(STDIN_FILENO) ? open("/dev/null", O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
    int err = dup2(null, STDIN_FILENO) < 0 ? fail("cannot open /dev/null: %m") : 0;

    if (null > STDIN_FILENO)
        close(null);
    return err;
}

static int run_top(void)
{
    struct source *source;
    int result;

    if (options.interval_ns < (request.source.recording ? 1 : 10 * MILLISECOND))
        return fail_usage("--interval is too short: top takes 10ms or more, and any time above 0 "
                          "with a recording");
    request.source.want = TOP_WANTS;
    request.source.interval_ns = options.interval_ns;
    options.repaint = request.source.program;
    result = terminal_check();
    if (!result && request.source.program)
        result = keep_keys_from_program();
    if (!result)
        result = request_open(&source);
    if (result)
        return result;
    result = top_run(source, &options);
    source->close(source);
    return result;
}

static const struct command top_command = {
    .name = "top",
    .rank = 20,
    .summary = "Where each thread's time goes, interactively",
    .description = "Shows a table of threads, processes, cgroups or CPUs, each with a bar of its "
                   "six states. Enter opens a row's waits, history and threads, the left and right "
                   "arrows step through time, F1 lists the other keys, and q quits.",
    .examples =
        (const struct example[]){
            {"tidemark top", "Every thread, each second"},
            {"tidemark top --by cgroup", "Which container waits, and which is throttled"},
            {"tidemark top -r run.tmk -i 100ms", "Step through a recording"},
            {0},
        },
    .flags =
        (const struct flag[]){
            {"interval", 'i', "T", "The length of each interval (default 1s)", flag_duration,
             &options.interval_ns},
            {"by", 0, "KEY", "The view to start in", flag_choice, &options.view, view_names},
            {"active", 0, NULL, "Start with rows that only slept hidden", flag_true,
             &options.only_awake},
            {0},
        },
    .run = run_top,
};
REGISTER_COMMAND(top_command);
