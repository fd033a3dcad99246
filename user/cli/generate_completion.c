/* Completion for bash and zsh. */
#include "cli/generate.h"

/* How to complete a value with no list of choices, by its flag's name or else its placeholder. */
static const struct completer {
    const char *match;
    const char *bash;
    const char *zsh;
} completers[] = {
    {"pid", "pids", "_sequence _pids"},
    {"exclude-pid", "pids", "_sequence _pids"},
    {"cgroup", "cgroups", "_files -/ -P / -W /sys/fs/cgroup"},
    {"FILE", "files", "_files"},
    {"FIFO", "files", "_files"},
    {"PATH", "files", "_files"},
    {"DIR", "files", "_files -/"},
    {"USER", "users", "_users"},
    {NULL, "nothing", " "},
};

static const struct completer *completer_of(const struct flag *flag)
{
    const struct completer *completer = completers;

    while (completer->match && strcmp(completer->match, flag->name) != 0 &&
           strcmp(completer->match, flag->arg) != 0)
        completer++;
    return completer;
}

static void write_choices(struct out *out, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        out_printf(out, "%s%s", i ? " " : "", choices[i]);
}

typedef void flag_writer(struct out *out, const struct command *command, const struct flag *flag);

static void write_flags(struct out *out, const struct command *command, flag_writer *write)
{
    flag_list flags = command_flags(command);

    vec_for_each (flag, &flags)
        write(out, command, *flag);
    vec_free(&flags);
}

static void write_bash_flag(struct out *out, const struct command *command, const struct flag *flag)
{
    const char *const *choices = flag_choices(command, flag);

    out_printf(out, "        flags+=' --%s'\n", flag->name);
    if (!flag->arg)
        return;
    out_printf(out, "        [[ $flag == --%s", flag->name);
    if (flag->letter)
        out_printf(out, " || $flag == -%c", flag->letter);
    out_printf(out, " ]] && kind=%s", choices ? "words words='" : completer_of(flag)->bash);
    if (choices)
        write_choices(out, choices);
    out_string(out, choices ? "'\n" : "\n");
}

static const char bash_head[] =
    "# bash completion for tidemark, from `tidemark generate bash`\n"
    "_tidemark() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local command=${COMP_WORDS[1]} commands='' flags='' kind='' words='' i\n"
    "    COMPREPLY=()\n"
    "    for ((i = 1; i < COMP_CWORD; i++)); do\n"
    "        [[ ${COMP_WORDS[i]} == -- ]] || continue\n"
    "        if declare -F _command_offset >/dev/null; then\n"
    "            _command_offset $((i + 1))\n"
    "        elif ((i + 1 == COMP_CWORD)); then\n"
    "            mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
    "        else\n"
    "            compopt -o default 2>/dev/null\n"
    "        fi\n"
    "        return 0\n"
    "    done\n"
    "    [[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    [[ $word == = ]] && word=\n"
    "    [[ $command == -* ]] && command=stat\n";

static const char bash_tail[] =
    "    esac\n"
    "    case $kind in\n"
    "    nothing) return 0 ;;\n"
    "    files) compopt -o default 2>/dev/null; return 0 ;;\n"
    "    cgroups)\n"
    "        compopt -o nospace 2>/dev/null\n"
    "        mapfile -t COMPREPLY < <(compgen -d -S / -- \"/sys/fs/cgroup/${word#/}\")\n"
    "        COMPREPLY=(\"${COMPREPLY[@]#/sys/fs/cgroup}\")\n"
    "        return 0 ;;\n"
    "    pids) words=$(cd /proc && echo [0-9]*) ;;\n"
    "    users) words=$(compgen -u) ;;\n"
    "    '')\n"
    "        words=$flags\n"
    "        [[ $word != -* && ($COMP_CWORD == 1 || $command == help) ]] && words=$commands ;;\n"
    "    esac\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -P \"${word%\"${word##*,}\"}\" -- "
    "\"${word##*,}\")\n"
    "}\n"
    "complete -F _tidemark tidemark\n";

void generate_bash(struct out *out)
{
    command_list commands = commands_visible();

    out_string(out, bash_head);
    vec_for_each (command, &commands)
        out_printf(out, "    commands+=' %s'\n", (*command)->name);
    out_string(out, "    case $command in\n");
    vec_for_each (command, &commands) {
        out_printf(out, "    %s)\n", (*command)->name);
        write_flags(out, *command, write_bash_flag);
        out_string(out, "        ;;\n");
    }
    out_string(out, bash_tail);
    vec_free(&commands);
}

/* Inside single quotes, and inside a specification of _arguments or _describe. */
static void write_zsh_text(struct out *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            out_string(out, "'\\'");
        if (strchr("[]:\\", *text))
            out_char(out, '\\');
        out_char(out, *text);
    }
}

static void write_zsh_flag(struct out *out, const struct command *command, const struct flag *flag)
{
    const char *const *choices = flag_choices(command, flag);
    bool is_list = flag->arg && strchr(flag->arg, ',');

    out_string(out, "        '*'");
    if (flag->letter)
        out_printf(out, "{-%c%s,", flag->letter, flag->arg ? "+" : "");
    out_printf(out, "--%s%s%s'[", flag->name, flag->arg ? "=" : "", flag->letter ? "}" : "");
    write_zsh_text(out, flag->help);
    out_char(out, ']');
    if (flag->arg) {
        out_char(out, ':');
        write_zsh_text(out, flag->arg);
        out_printf(out, ":%s",
                   !choices  ? completer_of(flag)->zsh
                   : is_list ? "_sequence compadd - "
                             : "(");
    }
    if (choices)
        write_choices(out, choices);
    out_string(out, choices && !is_list ? ")'\n" : "'\n");
}

static const char zsh_middle[] = ")\n"
                                 "local -i dashes=${words[(i)--]}\n"
                                 "if ((dashes < CURRENT)); then\n"
                                 "    shift $dashes words\n"
                                 "    ((CURRENT -= dashes))\n"
                                 "    _normal\n"
                                 "    return\n"
                                 "fi\n"
                                 "local command=$words[2]\n"
                                 "if [[ $command == -* ]]; then\n"
                                 "    command=stat\n"
                                 "elif ((CURRENT == 2)) || [[ $command == help ]]; then\n"
                                 "    _describe command names\n"
                                 "    return\n"
                                 "else\n"
                                 "    shift words\n"
                                 "    ((CURRENT--))\n"
                                 "fi\n"
                                 "case $command in\n";

void generate_zsh(struct out *out)
{
    command_list commands = commands_visible();

    out_string(out, "#compdef tidemark\n# zsh completion for tidemark, from `tidemark generate "
                    "zsh`\nlocal -a flags names=(\n");
    vec_for_each (command, &commands) {
        out_printf(out, "    '%s:", (*command)->name);
        write_zsh_text(out, (*command)->summary);
        out_string(out, "'\n");
    }
    out_string(out, zsh_middle);
    vec_for_each (command, &commands) {
        out_printf(out, "%s)\n    flags=(\n", (*command)->name);
        write_flags(out, *command, write_zsh_flag);
        out_printf(out, "%s    ) ;;\n", (*command)->operands ? "        '*:file:_files'\n" : "");
    }
    out_string(out, "esac\n_arguments -s : $flags\n");
    vec_free(&commands);
}
