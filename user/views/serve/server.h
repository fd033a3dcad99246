/* Answers scrapes from a source of totals, until the source ends. */
#pragma once

#include "records/source.h"
#include "views/serve/address.h"
#include "views/serve/series.h"

struct server;

/* Takes the address, so that a bad one is found before tracing or a program starts. */
int server_open(struct server **result, const struct address *address);
void server_close(struct server *server);

/* Returns the exit status, or FAILED. */
int server_run(struct server *server, struct source *source, struct series_set *series);

/* Whether the client accepts a compressed reply. */
struct evhttp_request;
bool server_may_gzip(struct evhttp_request *request);
