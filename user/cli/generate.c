/* tidemark generate: what `make install` puts beside the binary. */
#include "cli/generate.h"

static int generate(struct out *out, const char *what, const char *name)
{
    if (!name && !strcmp(what, "bash")) {
        generate_bash(out);
    } else if (!name && !strcmp(what, "zsh")) {
        generate_zsh(out);
    } else if (!name && !strcmp(what, "commands")) {
        command_list commands = commands_visible();

        vec_for_each (command, &commands)
            out_printf(out, "%s\n", (*command)->name);
        vec_free(&commands);
    } else if (!strcmp(what, "man")) {
        const struct command *command = name ? command_find(name) : NULL;

        if (name && !command)
            return fail_usage("there is no command '%s': see 'tidemark --help'", name);
        generate_manual(out, command);
    } else {
        return fail_usage("generate takes bash, zsh, commands, man, or man COMMAND");
    }
    return 0;
}

static int run_generate(void)
{
    char *const *words = request.operands;
    bool usable = words[0] && (!words[1] || !words[2]);
    struct out *out;
    int result = out_open(&out, NULL, 0);

    if (result)
        return result;
    result = generate(out, usable ? words[0] : "", usable ? words[1] : NULL);
    return out_close(out) ? FAILED : result;
}

static const struct command generate_command = {
    .name = "generate",
    .rank = 1000,
    .summary = "Write shell completion or a manual page",
    .operands = "bash|zsh|commands|man [COMMAND]",
    .hidden = true,
    .run = run_generate,
};
REGISTER_COMMAND(generate_command);
