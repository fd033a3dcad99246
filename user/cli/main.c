/* Reads the command line and runs the command. */
#include <getopt.h>
#include <locale.h>
#include <stdio.h>
#include <strings.h>

#include "base/stop.h"
#include "cli/help.h"

#define DEFAULT_COMMAND "stat"

/* What getopt returns for the first flag that has no letter. */
#define FIRST_LONG_KEY 256

static bool wants_help;
static bool wants_version;
static bool wants_verbose;
static struct map given; /* by the hash of the flag's name */

static const struct flag_group general_group = {
    .title = "General",
    .rank = 1000,
    .flags =
        (const struct flag[]){
            {"verbose", 'v', NULL, "Show details, libbpf's and the verifier's too", flag_true,
             &wants_verbose},
            {"help", 'h', NULL, "Show the options and examples", flag_true, &wants_help},
            {"version", 'V', NULL, "Show the version", flag_true, &wants_version},
            {0},
        },
};
REGISTER_FLAG_GROUP(general_group);

/* A command's flags in the form that getopt_long takes. */
struct parser {
    VEC(const struct flag *) flags;
    VEC(struct option) options;
    VEC(char) letters;
};

bool flag_given(const char *name)
{
    return map_get(&given, hash_bytes(name, strlen(name)));
}

static const struct command *find_command(const char *name)
{
    const struct command *const *command = commands_all();

    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

static void parser_build(struct parser *parser, const struct command *command)
{
    const struct flag_group **groups = command_groups(command);

    /* Operands in their order, and a missing value apart from an unknown flag. */
    *vec_add(&parser->letters) = '-';
    *vec_add(&parser->letters) = ':';
    for (size_t i = 0; groups[i]; i++) {
        for (const struct flag *flag = groups[i]->flags; flag && flag->name; flag++) {
            int key = flag->letter ? flag->letter : FIRST_LONG_KEY + (int)parser->flags.count;

            *vec_add(&parser->flags) = flag;
            *vec_add(&parser->options) = (struct option){flag->name, flag->arg != NULL, NULL, key};
            if (flag->letter)
                *vec_add(&parser->letters) = flag->letter;
            if (flag->letter && flag->arg)
                *vec_add(&parser->letters) = ':';
        }
    }
    *vec_add(&parser->options) = (struct option){0};
    *vec_add(&parser->letters) = '\0';
    free(groups);
}

static const struct flag *parser_find(const struct parser *parser, int key)
{
    for (size_t i = 0; i < parser->flags.count; i++) {
        if (parser->options.items[i].val == key)
            return parser->flags.items[i];
    }
    return NULL;
}

static int refuse_flag(const struct parser *parser, int key, const char *word)
{
    const struct flag *flag = parser_find(parser, optopt);
    const char *name = request.command->name;

    if (flag && key == ':')
        return fail_usage("--%s needs a value: --%s %s", flag->name, flag->name, flag->arg);
    if (flag)
        return fail_usage("--%s takes no value", flag->name);
    if (optopt)
        return fail_usage("%s has no option -%c: see 'tidemark %s --help'", name, optopt, name);
    return fail_usage("%s has no option %s: see 'tidemark %s --help'", name, word, name);
}

static int refuse_operand(const char *word)
{
    if (find_command(word))
        return fail_usage("the command comes before the options: tidemark %s ...", word);
    if (!command_traces(request.command))
        return fail_usage("%s takes no argument such as '%s'", request.command->name, word);
    if (strspn(word, "0123456789") == strlen(word))
        return fail_usage("unexpected '%s': give ids as one list, such as -p 1,2 or -p \"$(pidof "
                          "NAME)\", and a time to its flag, such as -d",
                          word);
    return fail_usage("unexpected '%s': to trace a program, put -- before it", word);
}

static int parse_flags(const struct parser *parser, int argc, char **argv)
{
    static VEC(char *) operands;
    int key;

    while ((key = getopt_long(argc, argv, parser->letters.items, parser->options.items, NULL)) >
           0) {
        const struct flag *flag = parser_find(parser, key);
        int err = 0;

        if (flag) {
            map_put(&given, hash_bytes(flag->name, strlen(flag->name)), (void *)flag);
            err = flag->set(flag, optarg);
        } else if (key != 1) {
            err = refuse_flag(parser, key, argv[optind - 1]);
        } else if (request.command->operands) {
            *vec_add(&operands) = optarg;
        } else {
            err = refuse_operand(optarg);
        }
        if (err)
            return err;
    }
    *vec_add(&operands) = NULL;
    request.operands = operands.items;
    if (optind < argc && !command_traces(request.command))
        return refuse_operand(argv[optind]);
    if (optind == argc && !strcmp(argv[argc - 1], "--"))
        return fail_usage("nothing follows --: give the program to trace");
    request.source.program = optind < argc ? argv + optind : NULL;
    return 0;
}

static void format_from_extension(void)
{
    static const char *const aliases[][2] = {
        {".jsonl", "json"},
        {".ndjson", "json"},
        {".htm", "html"},
        {".pftrace", "perfetto"},
        {".perfetto-trace", "perfetto"},
        {".pb.gz", "pprof"},
        {".pprof.gz", "pprof"},
        {".collapsed", "folded"},
    };
    const char *const *formats = request.command->formats;
    const char *path = request.output;

    if (!formats || !path || flag_given("format") || !strrchr(path, '.'))
        return;

    const char *name = strrchr(path, '.') + 1;

    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        size_t length = strlen(aliases[i][0]);

        if (strlen(path) >= length && !strcasecmp(path + strlen(path) - length, aliases[i][0]))
            name = aliases[i][1];
    }
    for (int i = 0; formats[i]; i++) {
        if (!strcasecmp(name, formats[i]))
            request.format = i;
    }
}

static int print_information(bool command_named)
{
    if (wants_version)
        puts("tidemark " TIDEMARK_VERSION);
    else if (command_named)
        help_command(request.command);
    else
        help_overview(request.command);
    return fflush(stdout) ? fail("cannot write standard output: %m") : 0;
}

static int run(int argc, char **argv)
{
    struct parser parser = {0};

    if (argc > 1 && !strcmp(argv[1], "help")) {
        wants_help = true;
        argc--;
        argv++;
    }

    bool named = argc > 1 && argv[1][0] != '-';

    request.command = find_command(named ? argv[1] : DEFAULT_COMMAND);
    if (!request.command)
        return fail_usage("there is no command '%s': see 'tidemark --help'; to trace a program, "
                          "put -- before it",
                          named ? argv[1] : DEFAULT_COMMAND);
    parser_build(&parser, request.command);

    int err = parse_flags(&parser, argc - named, argv + named);

    vec_free(&parser.flags);
    vec_free(&parser.options);
    vec_free(&parser.letters);
    if (err)
        return err;
    if (wants_help || wants_version)
        return print_information(named);
    log_set_verbose(wants_verbose);
    format_from_extension();
    stop_install();
    return request.command->run();
}

int main(int argc, char **argv)
{
    /* Names are taken as UTF-8 whatever the locale, and numbers always have a point. */
    setlocale(LC_CTYPE, "C.UTF-8");
    return abs(run(argc, argv));
}
