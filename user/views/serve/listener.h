/* An HTTP server on one address, whose clients can hold only so many descriptors and bytes. */
#pragma once

#include <event2/http.h>

#include "views/serve/address.h"

/* One more connection closes the one that has gone longest without a request. */
#define MAX_CLIENTS 32

struct listener;

/* Returns 0, FAILED or BAD_USAGE. */
int listener_open(struct listener **result, const struct address *address,
                  void (*handle)(struct evhttp_request *request, void *context), void *context);
void listener_close(struct listener *listener);

/* Serves clients for this long, or until `wake_fd` is readable. Returns 0 or FAILED. */
int listener_serve(struct listener *listener, int timeout_ms, int wake_fd);

/* The numeric address that it is bound to. */
const struct address *listener_address(const struct listener *listener);
