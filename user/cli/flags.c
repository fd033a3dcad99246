/* The setters that flags share. */
#include <limits.h>
#include <strings.h>

#include "base/parse.h"
#include "cli/command.h"
#include "views/rows.h"

int flag_true(const struct flag *flag, const char *text)
{
    *(bool *)flag->value = true;
    return 0;
}

int flag_text(const struct flag *flag, const char *text)
{
    if (!*text)
        return fail_usage("--%s is empty: give it %s", flag->name, flag->arg);
    *(const char **)flag->value = text;
    return 0;
}

int flag_texts(const struct flag *flag, const char *text)
{
    if (!*text)
        return fail_usage("--%s is empty: give it %s", flag->name, flag->arg);
    *vec_add((text_list *)flag->value) = xstrdup(text);
    return 0;
}

int flag_duration(const struct flag *flag, const char *text)
{
    i64 *ns = flag->value;

    if (!parse_duration(text, ns) || *ns < 0)
        return fail_usage("--%s cannot be '%s': give a time such as 500ms, 2s or 1.5m", flag->name,
                          text);
    return 0;
}

int flag_count(const struct flag *flag, const char *text)
{
    if (!parse_integer(text, 0, LLONG_MAX, flag->value))
        return fail_usage("--%s cannot be '%s': give a whole number, 0 or more", flag->name, text);
    return 0;
}

int flag_grouping(const struct flag *flag, const char *text)
{
    return grouping_parse(flag->value, text);
}

char *choices_text(const char *const *choices)
{
    char *list = xstrdup(choices[0]);

    for (int i = 1; choices[i]; i++) {
        char *longer = xasprintf("%s%s%s", list, choices[i + 1] ? ", " : " or ", choices[i]);

        free(list);
        list = longer;
    }
    return list;
}

int flag_choice(const struct flag *flag, const char *text)
{
    const char *const *choices = flag_choices(request.command, flag);

    for (int i = 0; choices[i]; i++) {
        if (!strcasecmp(text, choices[i])) {
            *(int *)flag->value = i;
            return 0;
        }
    }

    char *list = choices_text(choices);

    log_note("--%s cannot be '%s': use %s", flag->name, text, list);
    free(list);
    return BAD_USAGE;
}

const char *const *flag_choices(const struct command *command, const struct flag *flag)
{
    return flag->value == &request.format ? command->formats : flag->choices;
}
