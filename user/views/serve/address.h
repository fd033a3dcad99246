/* Where to listen, as a user types it. */
#pragma once

#include <netdb.h>

#define LISTEN_HOST "127.0.0.1"
#define LISTEN_PORT "9477"

struct address {
    char host[NI_MAXHOST]; /* empty for every address */
    char port[NI_MAXSERV];
};

/* Takes HOST:PORT, [V6]:PORT, :PORT, PORT or HOST. Looks nothing up. Returns 0 or BAD_USAGE. */
int address_parse(struct address *address, const char *text);

/* HOST:PORT, with a host of IPv6 in brackets. */
struct address_text {
    char text[sizeof(struct address) + sizeof("[]:")];
};
struct address_text address_text(const struct address *address);
