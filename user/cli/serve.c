/* tidemark serve: metrics for Prometheus. */
#include "cli/command.h"
#include "views/serve/server.h"

/* Threads that have exited are held until a report, so there must be some without scrapes. */
#define UNSCRAPED_INTERVAL_NS (5 * SECOND)

static struct address address = {LISTEN_HOST, LISTEN_PORT};
static struct grouping grouping = {KEY_CGROUP, 1U << KEY_CGROUP};
static struct series_limits limits = {.max_groups = 2000, .expire_ns = 300 * SECOND};

static int set_address(const struct flag *flag, const char *text)
{
    return address_parse(flag->value, text);
}

static int run_serve(void)
{
    struct server *server = NULL;
    struct source *source;
    int result;

    if (!limits.max_groups)
        return fail_usage("--max-groups cannot be 0: for one set of series, use --by system");
    request.source.want = grouping_wants(&grouping) | WANT_IDLE;
    request.source.interval_ns = UNSCRAPED_INTERVAL_NS;
    result = server_open(&server, &address);
    if (!result)
        result = request_open(&source);
    if (!result) {
        struct series_set *series = series_new(&grouping, &limits);

        result = server_run(server, source, series);
        series_free(series);
        source->close(source);
    }
    server_close(server);
    return result;
}

static const struct command serve_command = {
    .name = "serve",
    .rank = 80,
    .summary = "Metrics for Prometheus",
    .description = "Serves counters of where threads' time went, and histograms of their waits for "
                   "a CPU, at /metrics over HTTP. There is no authentication.",
    .examples =
        (const struct example[]){
            {"tidemark serve", "Every cgroup, at http://127.0.0.1:9477/metrics"},
            {"tidemark serve --listen :9477", "The same, for a Prometheus on another host"},
            {"tidemark serve --by comm -n java", "The threads of every JVM, by name"},
            {0},
        },
    .flags =
        (const struct flag[]){
            {"listen", 0, "ADDR:PORT",
             "Where to listen (default " LISTEN_HOST ":" LISTEN_PORT
             "); :PORT is every IPv4 address",
             set_address, &address},
            {"by", 0, "KEY[,KEY]", "What the labels are; cgroup by default", flag_grouping,
             &grouping, key_names},
            {"max-groups", 0, "N",
             "Keep series for at most N groups (default 2000), and sum the rest as (other)",
             flag_count, &limits.max_groups},
            {"expire", 0, "T",
             "Drop a group's series once it has had no threads for T (default 5m)", flag_duration,
             &limits.expire_ns},
            {0},
        },
    .run = run_serve,
};
REGISTER_COMMAND(serve_command);
