#!/bin/bash
# What stacks cost, beside perf and offcputime. PARTS chooses among: reach cpu off_cpu slowdown.
. "$(dirname "$0")/lib.bash"

SCENES=$WORKLOADS/scenes
SPIN_MS=${SPIN_MS:-5000}

# 100 frames in 22 KB.
DEEP=(deep "$SPIN_MS" 100)

# report_reach NAME: of the samples in $TMP/profile with user frames, how many reach the entry point.
report_reach() {
    jq -rs --arg name "$1" 'map(select(.type == "stack" and any(.frames[]; .kind != "kernel")))
        | (map(.samples) | add) as $all | (map(select(.cut | not).samples) | add) as $whole
        | "\($name): \($whole * 10000 / $all | floor / 100)% of \($all) stacks reach the entry point"' \
        "$TMP/profile"
}

# profile_server COMMAND...: profiles $PID and its children for as long as the command runs.
profile_server() {
    start_tracer "\$TIDEMARK profile -F 999 -f json -o $TMP/profile --children -p $PID"
    "$@" >/dev/null 2>&1
    stop_tracer
    kill -INT "$PID"
    wait "$PID" || true
}

reach() {
    local postgres as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)

    "$TIDEMARK" profile -F 999 -f json -o "$TMP/profile" -- /usr/bin/python3 -c '
import hashlib, json, re, time, zlib
while time.process_time() < 3:
    text = json.dumps([{"n": n} for n in range(2000)])
    json.loads(text), re.findall(r"\d+", text), hashlib.sha256(zlib.compress(text.encode()))'
    report_reach python3

    spawn redis-server --port 0 --unixsocket "$TMP/redis" --save '' --dir "$TMP" >/dev/null
    wait_until test -S "$TMP/redis"
    profile_server redis-benchmark -s "$TMP/redis" -n 60000 -t set,get,lpush,lrange_100,zadd
    report_reach redis-server

    postgres=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
    chmod 711 "$TMP"
    install -d -o 65534 "$TMP/data"
    cd "$TMP/data"
    "${as_nobody[@]}" "$postgres/initdb" -U bench -A trust --no-sync . >/dev/null
    spawn "${as_nobody[@]}" "$postgres/postgres" -D "$PWD" -h '' -k "$PWD" -F 2>"$TMP/server"
    wait_until grep -qs 'ready to accept' "$TMP/server"
    "$postgres/pgbench" -h "$PWD" -U bench -i -s 2 postgres 2>/dev/null
    profile_server "$postgres/pgbench" -h "$PWD" -U bench -n -c 4 -T 3 postgres
    report_reach postgres
}

# cpu_ms COMMAND_LINE: the CPU time of it and its children.
cpu_ms() {
    local TIMEFORMAT='%3U %3S'
    { time eval "$1" >/dev/null 2>&1; } 2>&1 | awk '{print ($1 + $2) * 1000}'
}

# The workload does a fixed amount of work, so what the kernel spends on samples lengthens it.
cpu() {
    local round work="$SCENES work $SPIN_MS 100" alone ours theirs quick samples
    for ((round = 0; round < ${ROUNDS:-3}; round++)); do
        alone=$(cpu_ms "$work")
        ours=$(cpu_ms "$TIDEMARK profile -F 999 -f folded -o $TMP/folded -- $work")
        theirs=$(cpu_ms "perf record -q -N -e cpu-clock -F 999 --call-graph dwarf -o $TMP/perf.data -- $work")
        echo "$alone $((ours - alone)) $((theirs - alone + $(cpu_ms "perf script -i $TMP/perf.data")))" \
            "$((theirs - alone + $(cpu_ms "perf script --no-inline -i $TMP/perf.data")))"
    done >"$TMP/cpu"
    read -r alone ours theirs quick < <(for i in 1 2 3 4; do cut -d ' ' -f $i "$TMP/cpu" | median; done | xargs)
    echo "CPU added at 999 Hz to $alone ms of work under 100 frames, from launch to text"
    awk -v a="$ours" -v b="$theirs" -v c="$quick" 'BEGIN {
        printf "tidemark %d ms; perf record and script %d ms, %.1fx (target: at least 2)\n", a, b, b / a
        printf "perf with --no-inline %d ms, %.1fx\n", c, c / a }'
    echo "Reach main: tidemark $(awk '{all += $NF} /;main;/ {n += $NF} END {print n + 0, "of", all}' "$TMP/folded");" \
        "perf $(perf script --no-inline -i "$TMP/perf.data" | awk '/cpu-clock/ {all++} $2 ~ /^main\+/ {n++} END {print n + 0, "of", all}')"

    "$TIDEMARK" record --stacks -F 999 -o "$TMP/run.tmk" -- "$SCENES" "${DEEP[@]}" 2>/dev/null
    samples=$("$TIDEMARK" profile -r "$TMP/run.tmk" -f folded | awk '{n += $NF} END {print n}')
    awk -v ours="$(($(stat -c %s "$TMP/run.tmk") * 1000 / samples))" -v perf="$(stat -c %s "$TMP/perf.data")" \
        -v n="$(perf script -G -F tid -i "$TMP/perf.data" | wc -l)" 'BEGIN {
        printf "Bytes a sample: tidemark %.1f, perf %d, %dx (target: at least 50)\n", ours / 1000, perf / n, perf / n / ours * 1000 }'
}

off_cpu() {
    contender profile '$TIDEMARK profile --mode off-cpu -f folded -p $TARGET'
    contender offcputime 'offcputime -p $TARGET'
    compare_switch_cost
    ratio offcputime profile 'target: at least 3'
}

rounds_a_second() {
    local rate
    # Not the first round, in which symbols are read: that fixed cost is in the part `cpu`.
    echo >&"$ASK_SPINNER"
    read -r -t 30 rate <&"$SPINNER_ANSWER"
    echo >&"$ASK_SPINNER"
    read -r -t 30 rate <&"$SPINNER_ANSWER"
    echo "$rate"
}

slowdown() {
    mkfifo "$TMP/ask_spinner" "$TMP/spinner_answer"
    exec {ASK_SPINNER}<>"$TMP/ask_spinner" {SPINNER_ANSWER}<>"$TMP/spinner_answer"
    spawn taskset -c "$LAST_CPU" "$SCENES" serve 250 100 <&"$ASK_SPINNER" >&"$SPINNER_ANSWER"
    SPINNER=$PID
    contender 'profile, on the same CPU' "taskset -c $LAST_CPU \$TIDEMARK profile -f folded -p $SPINNER"
    compare rounds_a_second
    echo "Percent of throughput lost to the default mode, under 100 frames (target: under 1)"
    summarize lost
    /usr/bin/time -f 'Peak memory: %M KiB (target: under 100 MB)' "$TIDEMARK" profile -o /dev/null -- "$SCENES" "${DEEP[@]}"
}

for part in ${PARTS:-reach cpu off_cpu slowdown}; do
    "$part"
done
