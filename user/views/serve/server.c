#include "views/serve/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/http.h>

#include "base/clock.h"
#include "base/gzip.h"
#include "base/stop.h"
#include "views/serve/exposition.h"
#include "views/serve/listener.h"

#define POLL_MS 250

/* A report walks every thread, so a flood of scrapes shares them. */
#define FRESH_NS (100 * MILLISECOND)

struct server {
    struct listener *listener;
    struct source *source;
    struct series_set *series;
    i64 reported_ts;
    bool ended;
    int status;
};

/* Returns whether there was an event. */
static bool take_event(struct server *server, int timeout_ms)
{
    const struct event *event;
    int got = server->ended ? 0 : server->source->read(server->source, &event, timeout_ms);

    if (got < 0) {
        server->status = got;
        server->ended = true;
    }
    if (got <= 0)
        return false;
    series_add(server->series, event);
    if (event->type == EVENT_START)
        log_note("serving http://%s/metrics",
                 address_text(listener_address(server->listener)).text);
    if (event->type == EVENT_REPORT)
        server->reported_ts = event->ts;
    if (event->type == EVENT_END) {
        server->status = event->end.reason == END_ERROR ? FAILED : event->end.status;
        server->ended = true;
    }
    return true;
}

/* Counters read at the moment of the scrape give exact rates; older ones would make them jitter. */
static void count_up_to_now(struct server *server)
{
    i64 wanted_ts = now_ns() - FRESH_NS;

    if (server->ended || server->reported_ts >= wanted_ts)
        return;
    server->source->request_report(server->source);
    while (!server->ended && server->reported_ts < wanted_ts)
        take_event(server, POLL_MS);
}

static int append(void *buffer, const void *bytes, size_t size)
{
    return evbuffer_add(buffer, bytes, size) ? ENOMEM : 0;
}

bool server_may_gzip(struct evhttp_request *request)
{
    const char *list =
        evhttp_find_header(evhttp_request_get_input_headers(request), "Accept-Encoding");
    const char *coding = list ? strcasestr(list, "gzip") : NULL;
    const char *weight = coding ? memchr(coding, '=', strcspn(coding, ",")) : NULL;

    return coding && (!weight || strtod(weight + 1, NULL) > 0);
}

static int write_metrics(struct server *server, struct evhttp_request *request)
{
    struct out *body = out_to_sink(append, evhttp_request_get_output_buffer(request));
    struct gzip *gzip = server_may_gzip(request) ? gzip_new(body, 1) : NULL;

    count_up_to_now(server);
    exposition_write(gzip ? gzip_input(gzip) : body, server->series, server->source->run);
    if (gzip) {
        gzip_finish(gzip);
        evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Encoding", "gzip");
    }
    return out_close(body);
}

static void answer(struct evhttp_request *request, void *context)
{
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    bool with_body = evhttp_request_get_command(request) == EVHTTP_REQ_GET;
    bool metrics = path && !strcmp(path, "/metrics");
    bool index = path && !strcmp(path, "/");

    if (with_body && metrics && write_metrics(context, request)) {
        evhttp_send_error(request, HTTP_INTERNAL, NULL);
        return;
    }
    if (with_body && !metrics)
        evbuffer_add_printf(evhttp_request_get_output_buffer(request),
                            "tidemark " TIDEMARK_VERSION ": the metrics are at /metrics\n");
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      metrics ? EXPOSITION_TYPE : "text/plain; charset=utf-8");
    evhttp_send_reply(request, metrics || index ? HTTP_OK : HTTP_NOTFOUND, NULL, NULL);
}

int server_open(struct server **result, const struct address *address)
{
    struct server *server = xcalloc(1, sizeof(*server));
    int err = listener_open(&server->listener, address, answer, server);

    if (err)
        free(server);
    else
        *result = server;
    return err;
}

void server_close(struct server *server)
{
    if (!server)
        return;
    listener_close(server->listener);
    free(server);
}

int server_run(struct server *server, struct source *source, struct series_set *series)
{
    server->source = source;
    server->series = series;
    while (!server->ended) {
        if (take_event(server, stop_signal() ? POLL_MS : 0) || server->ended || stop_signal())
            continue;
        if (listener_serve(server->listener, POLL_MS, stop_fd()))
            return FAILED;
    }
    return server->status;
}
