#include "stacks/demangle.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

struct name_writer {
    char *name;
    size_t length;
    jmp_buf full;
};

/* A short symbol can expand to gigabytes, and leaving is the only way to stop the demangler. */
static void append(const char *text, size_t size, void *context)
{
    struct name_writer *writer = context;
    size_t room = MAX_NAME - 1 - writer->length;
    size_t taken = size < room ? size : room;

    if (taken)
        memcpy(writer->name + writer->length, text, taken);
    writer->length += taken;
    writer->name[writer->length] = 0;
    if (taken < size)
        longjmp(writer->full, 1);
}

static int expand(int (*demangler)(const char *, int, demangle_callbackref, void *),
                  const char *symbol, char *name)
{
    struct name_writer writer = {.name = name};

    if (setjmp(writer.full))
        return 1;
    return demangler(symbol, DMGL_ANSI, append, &writer) && writer.length;
}

void demangle(const char *symbol, char name[MAX_NAME])
{
    size_t length = strnlen(symbol, MAX_NAME - 1);
    const char *at = memchr(symbol, '@', length);
    bool is_stub = at && strcmp(at, "@plt") == 0;
    char bare[MAX_NAME];

    snprintf(bare, sizeof(bare), "%.*s", (int)(at && at > symbol ? (size_t)(at - symbol) : length),
             symbol);
    /* Rust's older symbols are also valid C++ ones, so it goes first. */
    if (!expand(rust_demangle_callback, bare, name) &&
        !expand(cplus_demangle_v3_callback, bare, name))
        memcpy(name, bare, strlen(bare) + 1);
    length = strlen(name);
    if (is_stub)
        snprintf(name + length, MAX_NAME - length, "@plt");
}
