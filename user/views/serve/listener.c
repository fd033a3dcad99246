#include "views/serve/listener.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <string.h>

#include "base/alloc.h"

#define MAX_HEADER_BYTES 16384L
#define IDLE_SECONDS 300

struct listener {
    struct event_base *base;
    struct evhttp *http;
    struct evconnlistener *socket;
    void (*handle)(struct evhttp_request *request, void *context);
    void *context;
    struct bufferevent *newcomer;
    struct event *adoption;
    struct evhttp_connection *clients[MAX_CLIENTS]; /* the longest without a request first */
    int client_count;
    struct address address;
};

static void forget_client(struct evhttp_connection *client, void *context)
{
    struct listener *listener = context;
    int kept = 0;

    for (int i = 0; i < listener->client_count; i++) {
        if (listener->clients[i] != client)
            listener->clients[kept++] = listener->clients[i];
    }
    listener->client_count = kept;
}

static void remember_client(struct listener *listener, struct evhttp_connection *client)
{
    forget_client(client, listener);
    if (listener->client_count == MAX_CLIENTS) {
        struct evhttp_connection *oldest = listener->clients[0];

        forget_client(oldest, listener);
        evhttp_connection_free(oldest);
    }
    listener->clients[listener->client_count++] = client;
    evhttp_connection_set_closecb(client, forget_client, listener);
}

/*
 * libevent 2.1 has no limit on connections, and shows one only at its first request. But it asks
 * for each one's bufferevent, and then makes the connection the argument of its callbacks.
 */
static struct bufferevent *on_accept(struct event_base *base, void *context)
{
    struct listener *listener = context;
    struct bufferevent *stream = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);

    if (!stream)
        return NULL;
    /* It goes on reading, without parsing, while it writes a reply. */
    bufferevent_setwatermark(stream, EV_READ, 0, 2 * MAX_HEADER_BYTES);
    bufferevent_incref(stream);
    listener->newcomer = stream;
    evconnlistener_disable(listener->socket);
    event_active(listener->adoption, EV_TIMEOUT, 0);
    return stream;
}

static void adopt_newcomer(evutil_socket_t fd, short what, void *context)
{
    struct listener *listener = context;
    void *client = NULL;

    bufferevent_getcb(listener->newcomer, NULL, NULL, NULL, &client);
    if (client)
        remember_client(listener, client);
    bufferevent_decref(listener->newcomer);
    listener->newcomer = NULL;
    evconnlistener_enable(listener->socket);
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct listener *listener = context;

    remember_client(listener, evhttp_request_get_connection(request));
    listener->handle(request, listener->context);
}

static int bind_socket(struct listener *listener, const struct address *address)
{
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    int error = getaddrinfo(*address->host ? address->host : NULL, address->port, &hints, &found);

    if (error)
        return fail_usage("--listen %s: %s; give an address of this host",
                          address_text(address).text, gai_strerror(error));
    listener->socket =
        evconnlistener_new_bind(listener->base, NULL, NULL,
                                LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                                -1, found->ai_addr, (int)found->ai_addrlen);
    error = errno;
    freeaddrinfo(found);
    if (listener->socket)
        return 0;
    return fail("cannot listen on %s: %s; %s", address_text(address).text, strerror(error),
                error == EACCES ? "a port below 1024 needs CAP_NET_BIND_SERVICE"
                                : "choose another address or port with --listen");
}

static void name_socket(struct listener *listener)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof(bound);
    struct address *address = &listener->address;

    getsockname(evconnlistener_get_fd(listener->socket), (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, address->host, sizeof(address->host),
                address->port, sizeof(address->port), NI_NUMERICHOST | NI_NUMERICSERV);
}

int listener_open(struct listener **result, const struct address *address,
                  void (*handle)(struct evhttp_request *request, void *context), void *context)
{
    struct listener *listener = xcalloc(1, sizeof(*listener));
    int error;

    listener->base = event_base_new();
    error = listener->base ? bind_socket(listener, address) : fail("cannot start libevent: %m");
    if (error)
        goto failed;
    listener->handle = handle;
    listener->context = context;
    listener->adoption = event_new(listener->base, -1, 0, adopt_newcomer, listener);
    listener->http = evhttp_new(listener->base);
    if (!listener->adoption || !listener->http ||
        !evhttp_bind_listener(listener->http, listener->socket)) {
        evconnlistener_free(listener->socket);
        error = fail("cannot start the HTTP server: out of memory");
        goto failed;
    }
    evhttp_set_allowed_methods(listener->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(listener->http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(listener->http, 0);
    evhttp_set_timeout(listener->http, IDLE_SECONDS);
    evhttp_set_bevcb(listener->http, on_accept, listener);
    evhttp_set_gencb(listener->http, on_request, listener);
    name_socket(listener);
    *result = listener;
    return 0;

failed:
    listener_close(listener);
    return error;
}

void listener_close(struct listener *listener)
{
    if (!listener)
        return;
    if (listener->newcomer)
        bufferevent_decref(listener->newcomer);
    if (listener->http)
        evhttp_free(listener->http);
    if (listener->adoption)
        event_free(listener->adoption);
    if (listener->base)
        event_base_free(listener->base);
    free(listener);
}

static void end_turn(evutil_socket_t fd, short what, void *base)
{
    event_base_loopexit(base, NULL);
}

int listener_serve(struct listener *listener, int timeout_ms, int wake_fd)
{
    struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000};

    if (event_base_once(listener->base, wake_fd, EV_READ, end_turn, listener->base, &timeout) ||
        event_base_dispatch(listener->base) < 0)
        return fail("the HTTP server failed: %m");
    return 0;
}

const struct address *listener_address(const struct listener *listener)
{
    return &listener->address;
}
