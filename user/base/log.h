/*
 * Messages for the user: one line each, on standard error, safe to show whatever names they hold.
 */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

/*
 * A function that can fail says why itself, with the cause and the remedy, and returns one of
 * these. Its callers only pass it up. The exit status is its negation.
 */
enum {
    FAILED = -1,
    BAD_USAGE = -2,
};

void log_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Shown only with --verbose. */
void log_debug(const char *format, ...) PRINTF_LIKE(1, 2);

#define fail(...) (log_note(__VA_ARGS__), FAILED)
#define fail_usage(...) (log_note(__VA_ARGS__), BAD_USAGE)

void log_set_verbose(bool verbose);
bool log_is_verbose(void);

/* Sends messages to `handler` instead, while a full-screen view owns the terminal. NULL undoes. */
void log_redirect(void (*handler)(const char *message));
