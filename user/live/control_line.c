#include "live/control_line.h"

#include <string.h>
#include <strings.h>

#include "base/parse.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct parser {
    struct control_line *line;
    int words;
};

static int take_word(void *context, const char *word)
{
    struct parser *parser = context;
    struct control_line *line = parser->line;
    i64 id;

    switch (parser->words++) {
    case 0:
        line->include = !strcasecmp(word, "add");
        return line->include || !strcasecmp(word, "remove") ? 0 : -1;
    case 1:
        line->kind = strcasecmp(word, "pid") ? RULE_TID : RULE_PID;
        return line->kind == RULE_PID || !strcasecmp(word, "tid") ? 0 : -1;
    default:
        if (!parse_integer(word, 1, MAX_TID, &id))
            return -1;
        *vec_add(&line->ids) = (i32)id;
        return 0;
    }
}

bool control_line_parse(struct control_line *line, const char *text)
{
    struct parser parser = {line};

    *line = (struct control_line){0};
    if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        text += strlen(BYTE_ORDER_MARK);

    char *before_comment = xasprintf("%.*s", (int)strcspn(text, "#"), text);
    int words = parse_list(before_comment, take_word, &parser);

    free(before_comment);
    if (words < 0)
        vec_free(&line->ids);
    return !words || words > 2;
}
