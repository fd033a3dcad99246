/* A whole command line, with a word on each line, through every command's flags. None is run. */
#include "cli/arguments.h"

#include <stdint.h>

#include "jvm/ops/span.h"

static int messages;

static void count_message(const char *message)
{
    messages++;
}

static void free_texts(text_list *texts)
{
    vec_for_each (text, texts)
        free(*text);
    vec_free(texts);
}

/* Lists add up, and a full one would hide its parser from later inputs. */
static void forget_lists(const struct command *command)
{
    flag_list flags = command_flags(command);

    vec_for_each (each, &flags) {
        const struct flag *flag = *each;

        if (flag->set == flag_texts || flag->value == &request.source.counters) {
            free_texts(flag->value);
        } else if (!strcmp(flag->name, "span")) {
            vec_for_each (span, (span_list *)flag->value)
                free(span->text);
            vec_free((span_list *)flag->value);
        } else if (strstr(flag->name, "pid") || strstr(flag->name, "tid") ||
                   !strcmp(flag->name, "user")) {
            vec_free((id_list *)flag->value);
        }
    }
    vec_free(&flags);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct arguments arguments;
    VEC(char *) words = {0};

    *vec_add(&words) = xstrdup("tidemark");
    for (char *rest = text; rest;)
        *vec_add(&words) = xstrdup(strsep(&rest, "\n"));
    *vec_add(&words) = NULL;
    log_redirect(count_message);
    messages = 0;
    request.output = NULL;
    request.source.duration_ns = 0;

    int err = arguments_parse(&arguments, (int)words.count - 1, words.items);

    /* A refusal is wrong usage, in one line. */
    if (err ? err != BAD_USAGE || messages != 1 : request.source.duration_ns < 0)
        abort();
    if (request.command)
        forget_lists(request.command);
    vec_for_each (word, &words)
        free(*word);
    vec_free(&words);
    free(text);
    return 0;
}
