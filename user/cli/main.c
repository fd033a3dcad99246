/* Runs the command that the command line names. */
#include <locale.h>
#include <stdio.h>

#include "base/stop.h"
#include "cli/arguments.h"
#include "cli/help.h"

static int print_information(const struct arguments *arguments)
{
    if (arguments->version)
        puts("tidemark " TIDEMARK_VERSION);
    else if (arguments->command_named)
        help_command(request.command);
    else
        help_overview(request.command);
    return fflush(stdout) ? fail("cannot write standard output: %m") : 0;
}

static int run(int argc, char **argv)
{
    struct arguments arguments;
    int err = arguments_parse(&arguments, argc, argv);

    if (err)
        return err;
    if (arguments.help || arguments.version)
        return print_information(&arguments);
    log_set_verbose(arguments.verbose);
    stop_install();
    return request.command->run();
}

int main(int argc, char **argv)
{
    /* Names are taken as UTF-8 whatever the locale, and numbers always have a point. */
    setlocale(LC_CTYPE, "C.UTF-8");
    return abs(run(argc, argv));
}
