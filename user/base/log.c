#include "base/log.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

static bool verbose_on;
static void (*redirected)(const char *message);

static PRINTF_LIKE(1, 0) void log_line(const char *format, va_list args)
{
    char raw[2048];
    char line[2048];

    vsnprintf(raw, sizeof(raw), format, args);
    text_printable(line, sizeof(line), raw, INT_MAX);
    if (redirected)
        redirected(line);
    else
        fprintf(stderr, "tidemark: %s\n", line);
}

void log_note(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    log_line(format, args);
    va_end(args);
}

void log_debug(const char *format, ...)
{
    va_list args;

    if (!verbose_on)
        return;
    va_start(args, format);
    log_line(format, args);
    va_end(args);
}

void log_set_verbose(bool verbose)
{
    verbose_on = verbose;
}

bool log_is_verbose(void)
{
    return verbose_on;
}

void log_redirect(void (*handler)(const char *message))
{
    redirected = handler;
}
