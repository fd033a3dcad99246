/*
 * Clients of serve's listener, on a loopback port of its own. The input is what they send. A zero
 * byte and the one after it choose another client, or close one.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/alloc.h"
#include "views/serve/listener.h"
#include "views/serve/server.h"

#define CLIENTS (MAX_CLIENTS + 8)
#define CLOSES 0x80

static struct listener *listener;
static int never; /* a descriptor that is never readable */

static void answer(struct evhttp_request *request, void *context)
{
    evhttp_send_reply(request, server_may_gzip(request) ? HTTP_OK : HTTP_NOTFOUND, NULL, NULL);
}

static void take_turn(void)
{
    if (listener_serve(listener, 0, never))
        abort();
}

static int connect_client(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in to = {
        .sin_family = AF_INET,
        .sin_port = htons((u16)strtol(listener_address(listener)->port, NULL, 10)),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };

    /* A reset leaves no port waiting. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    /* The fuzzer's own timer interrupts it. */
    if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&to, sizeof(to))) && errno != EISCONN)
        abort();
    take_turn();
    return fd;
}

static void close_client(int *fd)
{
    if (*fd)
        close(*fd);
    *fd = 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int clients[CLIENTS] = {0};
    int *client = clients;

    if (!listener) {
        signal(SIGPIPE, SIG_IGN);
        never = eventfd(0, 0);
        if (listener_open(&listener, &(struct address){LISTEN_HOST, "0"}, answer, NULL))
            abort();
    }
    for (size_t at = 0; at < size; at += 2) {
        size_t length = strnlen((const char *)data + at, size - at);

        if (!*client)
            *client = connect_client();
        send(*client, data + at, length, MSG_DONTWAIT);
        take_turn();
        at += length;
        if (at + 1 < size)
            client = &clients[data[at + 1] % CLOSES % CLIENTS];
        if (at + 1 < size && data[at + 1] & CLOSES)
            close_client(client);
    }
    for (int i = 0; i < CLIENTS; i++)
        close_client(&clients[i]);
    take_turn();
    return 0;
}
