#!/bin/bash
# The throughput that whole applications lose to each command and to its peer.
# APPLICATIONS, CONTENDERS, ROUNDS and ROUND_MS choose how much is run: by default, 3 minutes each.
# CPUS lists the CPUs that client, server and tracer share.
. "$(dirname "$0")/lib.bash"

# On one CPU, every cycle of a tracer is taken from the application, and placement adds no noise.
taskset -pc "${CPUS:-$LAST_CPU}" $$ >/dev/null

ROUND_MS=${ROUND_MS:-300}
POSTGRES=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
AS_NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# Servers and clients all descend from $STAGE, which is what the recorders and profilers are given.
start_stage() {
    mkfifo "$TMP/commands" "$TMP/results"
    exec {TO_STAGE}<>"$TMP/commands" {FROM_STAGE}<>"$TMP/results"
    spawn bash <&"$TO_STAGE" >&"$FROM_STAGE"
    STAGE=$PID
}

# on_stage COMMAND...: runs it there, with its output in $TMP/client.
on_stage() {
    local status
    echo "${*@Q} </dev/null >$TMP/client 2>&1; echo \$?" >&"$TO_STAGE"
    read -r status <&"$FROM_STAGE"
    ((status == 0)) || die "$1 failed: $(<"$TMP/client")"
}

# serve COMMAND...: starts it there as $SERVER.
serve() {
    echo "${*@Q} </dev/null >$TMP/server 2>&1 & echo \$!" >&"$TO_STAGE"
    read -r SERVER <&"$FROM_STAGE"
}

free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

start_redis() {
    PORT=$(free_port)
    serve redis-server --bind 127.0.0.1 --port "$PORT" --save '' --dir "$TMP"
    wait_until grep -qs 'Ready to accept' "$TMP/server"
}

measure_redis() {
    on_stage redis-benchmark -h 127.0.0.1 -p "$PORT" -t get -c 20 -n $((ROUND_MS * 100)) --csv
    awk -F '"' 'END {print $4}' "$TMP/client"
}

start_postgres() {
    PORT=$(free_port)
    chmod 711 "$TMP"
    install -d -o 65534 "$TMP/data"
    cd "$TMP/data"
    "${AS_NOBODY[@]}" "$POSTGRES/initdb" -U bench -A trust --no-sync . >/dev/null
    serve "${AS_NOBODY[@]}" "$POSTGRES/postgres" -D "$TMP/data" -h 127.0.0.1 -p "$PORT" -k '' -F
    wait_until grep -qs 'ready to accept' "$TMP/server"
    on_stage "$POSTGRES/pgbench" -h 127.0.0.1 -p "$PORT" -U bench -i -s 2 postgres
}

measure_postgres() {
    on_stage "$POSTGRES/pgbench" -h 127.0.0.1 -p "$PORT" -U bench -n -S -c 8 -j 2 -t $((ROUND_MS * 4)) postgres
    awk '$1 == "tps" {print $3}' "$TMP/client"
}

start_messaging() {
    SERVER=
}

measure_messaging() {
    local loops=$((ROUND_MS * 2 / 5))
    on_stage perf bench -f simple sched messaging -g 2 -l "$loops"
    awk -v loops="$loops" '{print loops * 800 / $1}' "$TMP/client"
}

switches() {
    awk '$1 == "ctxt" {print $2}' /proc/stat
}

# switch_rate FUNCTION: the machine's context switches a second while it runs.
switch_rate() {
    local before start=${EPOCHREALTIME/./}
    before=$(switches)
    "$1" >/dev/null
    echo $((($(switches) - before) * 1000000 / (${EPOCHREALTIME/./} - start)))
}

start_stage
for application in ${APPLICATIONS:-redis postgres messaging}; do
    "start_$application"
    # shellcheck disable=SC2034 # for the contenders
    targets=$STAGE${SERVER:+,$SERVER}
    contender stat '$TIDEMARK stat -f json'
    contender runqlat runqlat
    contender record '$TIDEMARK record -o $TMP/bench.tmk --children -p $STAGE'
    contender 'perf record, scheduler events' "$WITH_TRACEFS"' perf record -q -N -B -o $TMP/perf.data \
        -e sched:sched_switch -e sched:sched_waking -e sched:sched_migrate_task -p $targets'
    contender profile '$TIDEMARK profile -F 99 -f folded --children -p $STAGE'
    contender 'perf record, DWARF stacks' 'perf record -q -N -B -o $TMP/perf.data -e cpu-clock -F 99 \
        --call-graph dwarf -p $targets'
    ROUNDS=${ROUNDS:-31} compare "measure_$application"
    echo "$application: $(switch_rate "measure_$application") switches a second"
    echo "Percent of throughput lost (target for stat on the servers: under 1)"
    summarize lost
    ratio runqlat stat 'target: at least 3'
    ratio 'perf record, scheduler events' record 'target: at least 3'
    ratio 'perf record, DWARF stacks' profile 'target: at least 3'
    if [ -n "$SERVER" ]; then
        kill -INT "$SERVER"
        on_stage wait
    fi
done
