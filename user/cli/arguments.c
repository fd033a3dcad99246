#include "cli/arguments.h"

#include <getopt.h>
#include <strings.h>

#define DEFAULT_COMMAND "stat"

/* What getopt returns for the first flag that has no letter. */
#define FIRST_LONG_KEY 256

static struct arguments general;
static flag_list given;
static VEC(char *) operands;

static const struct flag_group general_group = {
    .title = "General",
    .rank = 1000,
    .flags =
        (const struct flag[]){
            {"verbose", 'v', NULL, "Show details, libbpf's and the verifier's too", flag_true,
             &general.verbose},
            {"help", 'h', NULL, "Show the options and examples", flag_true, &general.help},
            {"version", 'V', NULL, "Show the version", flag_true, &general.version},
            {0},
        },
};
REGISTER_FLAG_GROUP(general_group);

/* A command's flags in the form that getopt_long takes. */
struct parser {
    flag_list flags;
    VEC(struct option) options;
    VEC(char) letters;
};

bool flag_given(const char *name)
{
    vec_for_each (flag, &given) {
        if (!strcmp((*flag)->name, name))
            return true;
    }
    return false;
}

static void parser_build(struct parser *parser, const struct command *command)
{
    parser->flags = command_flags(command);
    /* Operands in their order, and a missing value apart from an unknown flag. */
    *vec_add(&parser->letters) = '-';
    *vec_add(&parser->letters) = ':';
    for (size_t i = 0; i < parser->flags.count; i++) {
        const struct flag *flag = parser->flags.items[i];
        int key = flag->letter ? flag->letter : FIRST_LONG_KEY + (int)i;

        *vec_add(&parser->options) = (struct option){flag->name, flag->arg != NULL, NULL, key};
        if (flag->letter)
            *vec_add(&parser->letters) = flag->letter;
        if (flag->letter && flag->arg)
            *vec_add(&parser->letters) = ':';
    }
    *vec_add(&parser->options) = (struct option){0};
    *vec_add(&parser->letters) = '\0';
}

static const struct flag *parser_find(const struct parser *parser, int key)
{
    for (size_t i = 0; i < parser->flags.count; i++) {
        if (parser->options.items[i].val == key)
            return parser->flags.items[i];
    }
    return NULL;
}

/* The long flags that `word` is the beginning of, as allocated text, or NULL. */
static char *flags_beginning(const struct parser *parser, const char *word)
{
    size_t length = strcspn(word + 2, "=");
    VEC(char *) names = {0};
    char *text = NULL;

    for (const struct option *option = parser->options.items; length && option->name; option++) {
        if (!strncmp(option->name, word + 2, length))
            *vec_add(&names) = xasprintf("--%s", option->name);
    }
    *vec_add(&names) = NULL;
    if (names.count > 1)
        text = choices_text((const char *const *)names.items);
    vec_for_each (name, &names)
        free(*name);
    vec_free(&names);
    return text;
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

    char *meant = flags_beginning(parser, word);
    int err = meant ? fail_usage("%s is short for several options: use %s", word, meant) : 0;

    free(meant);
    return err ? err
               : fail_usage("%s has no option %s: see 'tidemark %s --help'", name, word, name);
}

static int refuse_operand(const char *word)
{
    if (command_find(word))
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
    const char *last_value = NULL;
    int key;

    given.count = operands.count = optind = 0;
    while ((key = getopt_long(argc, argv, parser->letters.items, parser->options.items, NULL)) >
           0) {
        const struct flag *flag = parser_find(parser, key);
        int err = 0;

        if (flag) {
            if (!flag_given(flag->name))
                *vec_add(&given) = flag;
            last_value = optarg;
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
    if (optind == argc && argv[argc - 1] != last_value && !strcmp(argv[argc - 1], "--"))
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

int arguments_parse(struct arguments *arguments, int argc, char **argv)
{
    struct parser parser = {0};

    general = (struct arguments){0};
    if (argc > 1 && !strcmp(argv[1], "help")) {
        general.help = true;
        argc--;
        argv++;
    }

    bool named = argc > 1 && argv[1][0] != '-';

    request.command = command_find(named ? argv[1] : DEFAULT_COMMAND);
    if (!request.command)
        return fail_usage("there is no command '%s': see 'tidemark --help'; to trace a program, "
                          "put -- before it",
                          named ? argv[1] : DEFAULT_COMMAND);
    parser_build(&parser, request.command);

    int err = parse_flags(&parser, argc - named, argv + named);

    vec_free(&parser.flags);
    vec_free(&parser.options);
    vec_free(&parser.letters);
    if (!err)
        format_from_extension();
    general.command_named = named;
    *arguments = general;
    return err;
}
