#include "jvm/ops/span.h"

#include <string.h>

#include "records/op.h"

static char *trim(char *text)
{
    char *end = text + strlen(text);

    while (end > text && end[-1] == ' ')
        *--end = '\0';
    return text + strspn(text, " ");
}

static bool parse_point(struct span_point *point, char *text)
{
    char *parts[3];
    size_t count = 0;

    text = trim(text);
    while (text && count < COUNT_OF(parts)) {
        parts[count] = strsep(&text, ":");
        if (!*parts[count++])
            return false;
    }

    bool has_file = count == 3 || (count == 2 && strpbrk(parts[0], "/."));

    *point = (struct span_point){
        .file = has_file ? parts[0] : NULL,
        .provider = count - has_file == 2 ? parts[count - 2] : NULL,
        .name = parts[count - 1],
    };
    return !text && !strchr(point->name, ',');
}

static bool parse_span(struct span *span)
{
    struct span_point *begin = &span->points[0];
    struct span_point *end = &span->points[1];
    char *rest = span->text;

    span->name = trim(strsep(&rest, "="));

    char *first = strsep(&rest, ",");

    if (!rest || !*span->name || strlen(span->name) >= OP_TEXT_SIZE || !parse_point(begin, first) ||
        !parse_point(end, rest))
        return false;
    if (!end->file)
        end->file = begin->file;
    if (end->provider || (strcmp(end->name, "return") != 0 && strcmp(end->name, begin->name) != 0))
        return true;
    *end = *begin;
    end->on_return = true;
    return !begin->provider;
}

int span_parse(span_list *spans, const char *text)
{
    struct span span = {xstrdup(text)};

    if (spans->count < MAX_SPANS && parse_span(&span)) {
        *vec_add(spans) = span;
        return 0;
    }
    free(span.text);
    if (spans->count == MAX_SPANS)
        return fail_usage("there can be at most %d of --span", MAX_SPANS);
    return fail_usage("--span cannot be '%s': give NAME=BEGIN,END, each [FILE:]PROVIDER:PROBE or "
                      "[FILE:]FUNCTION; after a function, END may be 'return'",
                      text);
}
