#!/usr/bin/env bats
# Formats, odd names, pipes and signals.

load stat

start_odd_names() {
    start_actors 'a%22b' 'a%5Cb' 'a%2Cb' 'a%3Bb' 'a%0Ab' 'a%1B[31mb' '=1+1' '</script>' 'half%E2%82' '' \
        'caf%C3%A9' 'a%C2%9Bb'
}

@test "odd names survive a strict JSON parser" {
    start_odd_names
    run_stat -p "$PID" -d 0.1
    python3 - "$OUT" <<'SCRIPT'
import json, sys
records = [json.loads(line) for line in open(sys.argv[1], encoding="utf-8", errors="strict")]
names = {record["comm"] for record in records if record["type"] == "thread"}
wanted = {'a"b', "a\\b", "a,b", "a;b", "a\nb", "a\x1b[31mb", "=1+1", "</script>", "", "café", "a\x9bb"}
assert wanted < names and len(names) == len(wanted) + 2, names
assert any(name.startswith("half") for name in names), names
SCRIPT
}

@test "CSV has one header, JSON's field names, and no formulas" {
    start_odd_names
    run_stat -p "$PID" -d 0.1
    "$TIDEMARK" stat -p "$PID" -d 0.3 -i 0.1 -o "$TMP/table.csv"
    python3 - "$TMP/table.csv" "$OUT" <<'SCRIPT'
import csv, json, sys
header, *rows = csv.reader(open(sys.argv[1], encoding="utf-8", newline=""), strict=True)
thread = next(r for r in map(json.loads, open(sys.argv[2], encoding="utf-8")) if r["type"] == "thread")
assert set(thread) - {"events"} <= set(header), header
assert header not in rows and all(len(row) == len(header) for row in rows), rows
threads = [row for row in (dict(zip(header, row)) for row in rows) if row["type"] == "thread"]
names = {row["comm"] for row in threads}
assert len(names) == 13 and {'a"b', "a,b", "café"} < names, names
assert not any(name.startswith("=") or "\x1b" in name for name in names), names
for row in threads:
    states = "run", "stolen", "wait", "throttled", "sleep", "blocked"
    assert sum(int(row[state + "_ns"]) for state in states) == int(row["dur_ns"]), row
SCRIPT
}

@test "text shows odd names without control characters" {
    start_odd_names
    "$TIDEMARK" stat -p "$PID" -d 0.1 >"$OUT"
    python3 - "$OUT" <<'SCRIPT'
import sys, unicodedata
text = open(sys.argv[1], encoding="utf-8", errors="strict").read()
assert not [c for c in text if unicodedata.category(c) == "Cc" and c != "\n"], text
assert "</script>" in text and "\nb" not in text, text
SCRIPT
}

# in_terminal COLUMNS COMMAND: its output, to $OUT.
in_terminal() {
    TERM=xterm script -qec "stty cols $1 rows 24; $2" /dev/null </dev/null | tr -d '\r' >"$OUT"
}

@test "the table fits the terminal, puts the busiest first and says what it left out" {
    start_actors idle:crowd=100 spinner:spin
    in_terminal 80 "NO_COLOR=1 $TIDEMARK stat -p $PID -d 0.3"
    (($(LC_ALL=C.UTF-8 wc -L <"$OUT") <= 80))
    grep -E -m 1 'spinner|idle' "$OUT" | grep -q spinner
    grep -qE '[0-9]+ more' "$OUT"
    run ! grep -q $'\e' "$OUT"
}

@test "each report reaches a pipe when it is made" {
    # A buffer would hold back these short reports for longer than the test waits.
    spawn sh -c '"$0" stat -f json -i 1s -p "$1" | cat' "$TIDEMARK" $$ >"$OUT"
    PATIENCE=8 await_line "$PID" "$OUT" '"thread"'
}

@test "a closed pipe ends it quietly" {
    for format in json csv text; do
        "$TIDEMARK" stat -f "$format" -i 50ms 2>"$ERR" | head -n 1 >"$OUT"
        [ "${PIPESTATUS[0]}" = 0 ]
        [ -s "$OUT" ]
        [ ! -s "$ERR" ]
    done
}

@test "a full disk is an error" {
    for format in json csv text; do
        OUT=/dev/full assert_refused 1 'No space' stat -f "$format" -i 50ms
    done
    assert_refused 1 'No space' stat -d 0.1 -o /dev/full
}

@test "a reader that pauses loses no counts" {
    start_actors idle:crowd=300 ping:cpu=0,loop,post=0,take=1,repeat pong:cpu=0,loop,take=0,post=1,repeat \
        parent:gate,churn=20000,mark=end
    mkfifo "$TMP/pipe"
    local target=$PID reader
    spawn cat "$TMP/pipe" >"$OUT"
    reader=$PID
    spawn "$TIDEMARK" stat -f json -i 100ms -p "$target" -o "$TMP/pipe"
    TRACER=$PID PID=$target
    await_line "$TRACER" "$OUT" '"start"'
    kill -STOP "$reader"
    sleep 0.3
    open_gate
    PATIENCE=100 await_mark parent end
    kill -CONT "$reader"
    stop_tracer
    wait "$reader"
    expect '(ended - began) as $window | (thread("ping", "pong", "idle").dur_ns | equals($window)),
        (tid("parent") as $parent | of("thread") | map(select(.comm == "parent" and .tid != $parent))
        | length >= 20000)'
}

@test "a tracer that is itself stopped loses no counts" {
    start_actors ping:cpu=0,loop,post=0,take=1,repeat pong:cpu=0,loop,take=0,post=1,repeat
    freeze "$PID"
    read_kernel "$PID" before
    start_stat -p "$PID" -i 100ms
    kill -STOP "$TRACER"
    kill -CONT "$PID"
    sleep 1
    freeze "$PID"
    read_kernel "$PID" after
    kill -CONT "$TRACER"
    stop_tracer
    expect agrees_with_kernel
}

@test "INT, TERM and HUP end a background run in a storm with complete output" {
    start_actors ping:loop,post=0,take=1,repeat pong:loop,take=0,post=1,repeat parent:loop,churn=100,sleep=5,repeat
    for signal in INT TERM HUP; do
        # A script's background job starts with SIGINT ignored.
        spawn sh -c 'trap "" INT; exec "$@"' - "$TIDEMARK" stat -f json -i 1h -p "$PID" >"$OUT"
        TRACER=$PID PID=$(query "$WORKLOAD_OUT" 'first.pid')
        await_line "$TRACER" "$OUT" '"start"'
        sleep 0.1
        PATIENCE=10 stop_tracer "$signal"
        expect '(last.reason | equals("signal")), thread("ping").voluntary > 0'
    done
}
