#!/usr/bin/env bats
# serve, with Prometheus and promtool as its readers. Everything listens on loopback only.

load helpers

PACKAGING=$BATS_TEST_DIRNAME/../../packaging

# start_serve ARG...: as $TRACER, at $ADDRESS.
start_serve() {
    local PID
    spawn "$TIDEMARK" serve --listen 127.0.0.1:0 "$@" 2>"$ERR"
    TRACER=$PID
    await_line "$TRACER" "$ERR" serving
    ADDRESS=$(grep -oE '127.0.0.1:[0-9]+' "$ERR")
}

get() {
    curl --noproxy '*' --silent --show-error --globoff --max-time 30 "$@"
}

scrape() {
    get --fail "http://$ADDRESS/metrics" >"$OUT"
}

scrape_has() {
    scrape && grep -qE "$1" "$OUT"
}

scrape_lacks() {
    scrape && ! grep -qE "$1" "$OUT"
}

# sum_of REGEX: of the matching samples in the last scrape.
sum_of() {
    grep -E "$1" "$OUT" | awk '{sum += $NF} END {printf "%.9f\n", sum}'
}

assert_true() {
    assert_json /dev/null "$1"
}

# A connection to the server, on the descriptor $CLIENT.
connect() {
    exec {CLIENT}<>"/dev/tcp/127.0.0.1/${ADDRESS#*:}"
}

start_prometheus() {
    cat >"$TMP/prometheus.yml" <<END
global: {scrape_interval: 500ms, evaluation_interval: 1s}
rule_files: ["$PACKAGING/alerts.yml"]
scrape_configs:
  - job_name: tidemark
    file_sd_configs: [{files: ["$TMP/targets.yml"]}]
END
    echo "- targets: ['$ADDRESS']" >"$TMP/targets.yml"
    spawn prometheus --config.file="$TMP/prometheus.yml" --storage.tsdb.path="$TMP/tsdb" \
        --web.listen-address=127.0.0.1:0 2>"$TMP/prometheus.log"
    await_line "$PID" "$TMP/prometheus.log" 'Listening on.*127.0.0.1:[1-9]'
    PROMETHEUS=$(grep -oE -m 1 '127.0.0.1:[1-9][0-9]*' "$TMP/prometheus.log")
}

# promql QUERY: its one value, in $VALUE. Fails while there is none.
promql() {
    VALUE=$(get "http://$PROMETHEUS/api/v1/query" --data-urlencode "query=$1" |
        jq -er '.data.result[0].value[1]' 2>/dev/null)
}

@test "Prometheus scrapes serve, and a query gives a workload's CPU and throttled time" {
    make_cgroup cpu
    set_quota "$CGROUP" 10000 100000
    start_workload actors capped:cpu=0,gate,work=200,mark=done
    local workload=$PID series="tidemark_thread_seconds_total{cgroup=\"/${CGROUP##*/}\"" ran held
    move_to_cgroup "$CGROUP" "$workload"
    start_serve -p "$workload"
    start_prometheus
    ran=$(cat /proc/"$workload"/task/*/schedstat | awk '{ns += $1} END {printf "%.0f", ns}')
    kill -USR1 "$workload"
    await_line "$workload" "$WORKLOAD_OUT" 'done'
    wait_until promql "timestamp(up == 1) > $EPOCHREALTIME + 0.2"

    ran=$(cat /proc/"$workload"/task/*/schedstat | awk "{ns += \$1} END {print (ns - $ran) / 1e9}")
    held=$(awk '/^throttled_time/ {print $2 / 1e9} /^throttled_usec/ {print $2 / 1e6}' "$CGROUP/cpu.stat")
    promql "$series,state=\"run\"}"
    assert_true "$VALUE | near($ran; 0.02; 0.002), between(0.19; 1)"
    # The group's counter includes periods in which the thread had already finished.
    promql "$series,state=\"throttled\"}"
    assert_true "$VALUE | near($held; 0.1; 0.2)"
    promql 'histogram_quantile(0.5, sum by (le) (tidemark_wait_seconds_bucket))'
    assert_true "$VALUE | between(0; 1.1)"
    promql 'tidemark_loss_reports_total == 0'
    promql 'process_cpu_seconds_total > 0'
    stop_tracer
}

@test "promtool accepts the metrics under every grouping and odd names" {
    start_workload actors 'a%22b%5C:sleep=1,repeat' '%0A%1B%E6%97:sleep' '%5Cx0a%5Cx1b:sleep' \
        '%0A%1B:sleep' ':sleep' '(other):sleep'
    local by
    for by in thread,cpu process comm system; do
        start_serve -p "$PID" --by "$by"
        wait_until scrape_has '^tidemark_thread_seconds_total.*sleep"} 0\.[0-9]'
        promtool check metrics <"$OUT"
        [ -z "$(sed 's/ [^ ]*$//' "$OUT" | sort | uniq -d)" ]
        [ "$by" != comm ] || grep -qF 'comm="a\"b\\",state="run"' "$OUT"
        stop_tracer
    done
}

@test "promtool accepts the alert rules, and they fire when they should" {
    promtool check rules --lint-fatal "$PACKAGING/alerts.yml"
    promtool test rules "$BATS_TEST_DIRNAME/alerts_test.yml"
}

@test "groups past the limit are summed as (other), and dead ones expire" {
    start_workload actors busy:spin=2,sleep=2,repeat brief:gate,exit one:sleep two:sleep three:sleep
    start_serve -p "$PID" --by comm --max-groups 2
    wait_until scrape_has '^tidemark_groups_folded 4$'
    grep -q '^tidemark_groups 2$' "$OUT"
    [ "$(grep -c '^tidemark_migrations_total' "$OUT")" = 3 ]
    assert_true "$(sum_of '^tidemark_thread_seconds_total.*"\(other\)"') > 0"
    assert_true "$(sum_of '^tidemark_thread_seconds_total') | near($(sum_of '^tidemark_all_'); 0; 1e-6)"
    stop_tracer

    start_serve -p "$PID" --by comm --expire 200ms
    wait_until scrape_has 'comm="brief"'
    kill -USR1 "$PID"
    wait_until scrape_lacks 'comm="brief"'
    grep -q 'comm="one"' "$OUT"
    stop_tracer
}

@test "silent, slow and broken clients neither stop scrapes nor cost any counted time" {
    start_workload actors crowd:crowd=300
    start_serve -p "$PID" --by thread
    local i descriptors now
    wait_until scrape_has 'comm="crowd"'
    descriptors=$(find "/proc/$TRACER/fd" | wc -l)
    for ((i = 0; i < 100; i++)); do
        connect
        ((i % 2)) || printf 'GET /met' >&"$CLIENT"
    done
    # Megabytes of replies that are never read.
    connect
    printf 'GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n%.0s' {1..30} >&"$CLIENT"
    connect
    printf 'GET /metrics HTTP/1.1\r\n\r\n' >&"$CLIENT"
    exec {CLIENT}>&-
    connect
    printf '\377\376 nonsense\r\n\r\n' >&"$CLIENT"
    read -r -t 30 line <&"$CLIENT"
    [[ $line == *' 400 '* ]]

    now=$EPOCHREALTIME
    scrape
    (($(find "/proc/$TRACER/fd" | wc -l) <= descriptors + 33))
    assert_true "$(sum_of "^tidemark_thread_seconds_total.*tid=\"$PID\"") +
        $(sum_of '^process_start_time_seconds') | between($now - 0.15; $EPOCHREALTIME + 0.05)"
    grep -q '^tidemark_loss_reports_total 0$' "$OUT"
    stop_tracer
}

@test "serve answers gzip, HEAD, other paths and other methods as HTTP has it" {
    start_workload actors dozer:sleep
    start_serve -p "$PID"
    get -H 'Accept-Encoding: br, gzip;q=0.5' "http://$ADDRESS/metrics?x=1" | gzip -d | grep '^tidemark_groups '
    get -H 'Accept-Encoding: gzip;q=0' "http://$ADDRESS/metrics" | grep '^tidemark_groups '
    get --head "http://$ADDRESS/metrics" | grep '^Content-Type: text/plain; version=0.0.4'
    get --fail "http://$ADDRESS/" | grep /metrics
    [ "$(get -o /dev/null -w '%{http_code}' "http://$ADDRESS/other")" = 404 ]
    [ "$(get -o /dev/null -w '%{http_code}' -X DELETE "http://$ADDRESS/metrics")" = 501 ]
    [ "$(get -o /dev/null -w '%{http_code}' -H "X: $(printf %017000d 0)" "http://$ADDRESS/")" != 200 ]
    stop_tracer INT
}

@test "serve listens on loopback by default, and refuses a bad or busy address in one line" {
    spawn unshare --net sh -c "ip link set lo up; exec '$TIDEMARK' serve -p $$" 2>"$TMP/default"
    await_line "$PID" "$TMP/default" 'serving http://127.0.0.1:9477/metrics'
    start_serve -p $$
    assert_refused 1 'already in use.*--listen' serve --listen "$ADDRESS" -- touch "$TMP/started"
    [ ! -e "$TMP/started" ]
    assert_refused 2 'port is not a number' serve --listen 127.0.0.1:65536
    assert_refused 2 'port is not a number' serve --listen 127.0.0.1:
    assert_refused 2 'max-groups' serve --max-groups 0
    assert_refused 2 'does not know' serve --by colour
}

@test "the systemd unit is valid and hardened" {
    sed "s|/usr/bin/tidemark|$TIDEMARK|" "$PACKAGING/tidemark.service" >"$TMP/tidemark.service"
    run systemd-analyze verify --man=no "$TMP/tidemark.service"
    [[ $status == 0 && $output != *tidemark.service* ]]
    systemd-analyze security --offline=yes --threshold=25 "$TMP/tidemark.service" >/dev/null
}
