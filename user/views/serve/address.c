#include "views/serve/address.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/parse.h"

/* Divides `text` in place. */
static void split_address(char *text, const char **host, const char **port)
{
    char *colon = strrchr(text, ':');
    char *bracket = *text == '[' ? strchr(text, ']') : NULL;

    *host = text;
    *port = LISTEN_PORT;
    if (bracket && (!bracket[1] || colon == bracket + 1)) {
        *port = bracket[1] ? colon + 1 : *port;
        *host = text + 1;
        *bracket = '\0';
    } else if (colon && colon == strchr(text, ':')) {
        *port = colon + 1;
        *colon = '\0';
    } else if (!text[strspn(text, "0123456789")]) {
        *host = LISTEN_HOST;
        *port = text;
    }
}

int address_parse(struct address *address, const char *text)
{
    char *copy = xstrdup(text);
    const char *fault = NULL;
    const char *host;
    const char *port;
    i64 number = 0;

    split_address(copy, &host, &port);
    if (!parse_integer(port, 0, 65535, &number))
        fault = "the port is not a number up to 65535";
    else if (strlen(host) >= sizeof(address->host) || strpbrk(host, "[]"))
        fault = "that is no host";
    snprintf(address->host, sizeof(address->host), "%s", host);
    snprintf(address->port, sizeof(address->port), "%lld", number);
    free(copy);
    if (fault)
        return fail_usage("--listen %s: %s; give an address and port such as " LISTEN_HOST
                          ":" LISTEN_PORT,
                          text, fault);
    return 0;
}

struct address_text address_text(const struct address *address)
{
    struct address_text result;

    snprintf(result.text, sizeof(result.text), strchr(address->host, ':') ? "[%s]:%s" : "%s:%s",
             address->host, address->port);
    return result;
}
