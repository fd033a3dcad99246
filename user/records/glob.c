#include "records/glob.h"

#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"

/* The length of the part of a pattern that matches one byte. */
static size_t token_length(const char *pattern)
{
    const char *at = pattern + 1;

    if (*pattern == '\\' && *at)
        return 2;
    if (*pattern != '[')
        return 1;
    at += *at == '!' || *at == '^';
    at += *at == ']';
    while (*at && *at != ']') {
        const char *class_end = strncmp(at, "[:", 2) ? NULL : strstr(at + 2, ":]");

        at = class_end ? class_end + 2 : at + 1 + (*at == '\\' && at[1]);
    }
    return *at ? (size_t)(at + 1 - pattern) : 1;
}

static bool token_accepts(const char *token, char byte)
{
    if (!token[1])
        return *token == '?' || *token == byte;
    return !fnmatch(token, (char[]){byte, '\0'}, 0);
}

int glob_compile(struct glob *glob, const char *pattern)
{
    if (!*pattern)
        return fail_usage("an empty pattern matches no name: give a name or a glob like 'java*'");
    *glob = (struct glob){.end = 1};
    for (int position = 0; *pattern && position < COMM_SIZE - 1;) {
        if (*pattern == '*') {
            glob->stars |= glob->end;
            pattern++;
            continue;
        }

        char *token = xasprintf("%.*s", (int)token_length(pattern), pattern);

        for (int byte = 1; byte < 256; byte++)
            glob->accepts[byte] |= token_accepts(token, (char)byte) ? glob->end : 0;
        pattern += strlen(token);
        free(token);
        glob->end = 1 << ++position;
    }
    return 0;
}
