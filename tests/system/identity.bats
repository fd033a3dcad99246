#!/usr/bin/env bats
# A thread stays one thread, however it is named and however briefly it lives.

load stat

# bats test_tags=guest
@test "a thread forked before the trace is one thread through an exec and two renames" {
    mkfifo "$TMP/go"
    # Held open, or a read could meet the end of the line before.
    exec {go}<>"$TMP/go"
    spawn sh -c 'read -r _ <"$0"; exec bash -c "$1" "$0"' "$TMP/go" \
        'for name in first second; do read -r <"$0"; printf $name >/proc/self/comm; done; read -r <"$0"'
    wait_until grep -qx sh "/proc/$PID/comm"
    start_stat -p "$PID" -i 100ms
    for name in sh bash first; do
        await_line "$TRACER" "$OUT" "\"comm\": ?\"$name\""
        echo >&"$go"
    done
    await_line "$TRACER" "$OUT" '"comm": ?"second"'
    stop_tracer
    expect "(tids | equals([$PID]))"', ((ended - began) as $window | of("thread")
        | (total(.dur_ns) | equals($window)), (map(.ts) | . == unique),
        (reduce .[].comm as $comm ([]; if last == $comm then . else . + [$comm] end)
            | equals(["sh", "bash", "first", "second"])))'
}

# bats test_tags=guest
@test "a thread that execs takes over its leader's id and keeps its time" {
    start_actors 'execer:gate,work=100,exec=heir:work=50;mark=end'
    start_stat -p "$PID" -i 0
    open_gate
    await_mark heir end
    stop_tracer
    expect '(of("thread") | map(.pid) | unique | equals([pid("heir")])), (thread("heir").run_ns >= 5e7),
        (of("thread") | map(select(.tid != tid("heir"))) | total(.run_ns) >= 1e8),
        (of("thread") | map(select(.tid == pid("heir"))) | total(.dur_ns) > 0)'
}

@test "50,000 short lives are all counted, with the culprit last" {
    start_actors parent:gate,churn=50000,helper=20,mark=end
    start_stat -p "$PID" -i 0
    open_gate
    PATIENCE=100 await_mark parent end
    stop_tracer
    expect 'of("thread") | (length | equals(50003)), (map(select(.run_ns <= 0)) | length | equals(0)),
        (map(select(.comm == "helper").run_ns) | (length | equals(1)), .[0] >= 2e7)'
}

resident_kb() {
    sed -n 's/^RssAnon:\s*\([0-9]*\).*/\1/p' "/proc/$TRACER/status"
}

@test "memory does not grow with the threads that have come and gone" {
    ! is_sanitized || skip "the sanitizer holds on to freed memory"
    start_actors parent:gate,churn=20000,mark=warm,gate,churn=60000,mark=end
    start_stat -p "$PID" -i 50ms --by process
    open_gate
    PATIENCE=100 await_mark parent warm
    await_reports 2
    local before after
    before=$(resident_kb)
    open_gate
    PATIENCE=100 await_mark parent end
    await_reports 2
    after=$(resident_kb)
    ((after < before + 3072)) || fail "grew from $before to $after KiB"
}

resident_below() {
    (($(resident_kb) < $1))
}

@test "the memory that a burst took behind a stuck reader is given back" {
    ! is_sanitized || skip "the sanitizer holds on to freed memory"
    start_actors parent:gate,churn=40000,mark=end,gate
    local workload=$PID
    mkfifo "$TMP/pipe"
    spawn sh -c 'exec cat "$0" >"$1"' "$TMP/pipe" "$OUT"
    local reader=$PID before
    spawn "$TIDEMARK" stat -f json -i 100ms -p "$workload" -o "$TMP/pipe"
    TRACER=$PID
    await_line "$TRACER" "$OUT" '"thread"'
    before=$(resident_kb)
    kill -STOP "$reader"
    PID=$workload
    open_gate
    PATIENCE=100 await_mark parent end
    (($(resident_kb) > before + 6144)) || fail "no backlog built up"
    kill -CONT "$reader"
    wait_until resident_below $((before + 2048))
}

# bats test_tags=guest
@test "a thread's life begins and ends where its own clock says" {
    start_actors +brief:mark=born,sleep=100,mark=dying,exit
    start_stat -p "$PID" -i 30ms
    note before
    open_gate
    await_mark brief dying
    wait_until test ! -e "/proc/$PID/task/$(tid_of brief)"
    await_reports 2
    note after
    await_reports 2
    stop_tracer
    expect '(thread("brief").dur_ns
        | bracketed(mark("brief"; "dying").ts - mark("brief"; "start").ts; noted("after") - noted("before"))),
        (records("brief")[-1].ts < ended)'
}
