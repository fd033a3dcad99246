#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
    if (memory)
        return memory;
    log_redirect(NULL);
    log_note("out of memory");
    exit(1);
}

void *xcalloc(size_t count, size_t size)
{
    return checked(count && size ? calloc(count, size) : malloc(1));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
    return checked(count && size ? reallocarray(memory, count, size) : realloc(memory, 1));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xasprintf(const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    if (vasprintf(&text, format, args) < 0)
        text = NULL;
    va_end(args);
    return checked(text);
}

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    size_t doubled = *capacity ? *capacity * 2 : 8;

    *capacity = doubled > wanted ? doubled : wanted;
    return xrealloc(items, *capacity, size);
}
