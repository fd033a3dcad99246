#!/usr/bin/env bats
# Every command as an ordinary user with CAP_BPF and CAP_PERFMON alone. docs/install.md has the table.

load helpers

NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)

# grant CAPABILITY...: from here on, $TIDEMARK runs as an ordinary user with only these.
grant() {
    local list=-all name
    for name; do list+=,+$name; done
    printf '#!/bin/sh\nexec %s --inh-caps=%s --ambient-caps=%s --bounding-set=%s %s "$@"\n' \
        "${NOBODY[*]}" "$list" "$list" "$list" "$PUBLIC/tidemark" >"$TMP/tidemark"
    chmod +x "$TMP/tidemark"
    TIDEMARK=$TMP/tidemark
}

# The checkout may be closed to that user.
setup() {
    PUBLIC=$(mktemp -d -p /tmp)
    defer rm -rf "$PUBLIC"
    install "$TIDEMARK" "$WORKLOADS"/{actors,spans} "$PUBLIC"
    chown 65534 "$PUBLIC"
    cd "$PUBLIC" || return
    grant bpf perfmon
}

start_worker_of_root() {
    WORKLOADS=$PUBLIC start_workload actors worker:work=5,sleep=5,repeat
}

@test "two capabilities are enough for totals, counters and metrics of another user's process" {
    start_worker_of_root
    local worker=$PID
    make_cgroup cpu
    move_to_cgroup "$CGROUP" "$worker"
    "$TIDEMARK" check -f json >"$OUT"
    "$TIDEMARK" stat -G "$CGROUP" --by cgroup -e context-switches -d 500ms -f json >"$OUT"
    assert_json "$OUT" 'well_formed, (of("cgroup") | total(.run_ns) > 0, total(.events[]) > 0)'
    script -qec "TERM=xterm $TIDEMARK top -p $worker -d 500ms" /dev/null | grep worker >/dev/null
    spawn "$TIDEMARK" serve --listen 127.0.0.1:0 -p "$worker" 2>"$ERR"
    await_line "$PID" "$ERR" serving
    curl --noproxy '*' -sSf "$(grep -o 'http://.*' "$ERR")" | grep "cgroup=\"/${CGROUP##*/}\",state="
}

@test "two capabilities are enough for its timeline, and a recording needs none" {
    start_worker_of_root
    "$TIDEMARK" trace -p "$PID" -d 500ms -f json >"$OUT"
    assert_json "$OUT" 'of("switch") | any(.next_comm == "worker")'
    "$TIDEMARK" why -p "$PID" -d 200ms -f json >"$OUT"
    assert_json "$OUT" 'last.reason | equals("duration")'
    "$TIDEMARK" record -p "$PID" -d 500ms -o run.tmk
    grant
    "$TIDEMARK" stat -r run.tmk -f json >"$OUT"
    assert_json "$OUT" 'of("thread") | any(.comm == "worker" and .run_ns > 0)'
}

@test "two capabilities profile one's own program; another user's takes CAP_SYS_PTRACE, and it says so" {
    "$TIDEMARK" profile -f folded -- ./actors worker:work=200,quit >"$OUT" 2>"$ERR"
    grep -q '^worker;.*start_thread;act;' "$OUT"
    start_worker_of_root
    "$TIDEMARK" profile --mode off-cpu -p "$PID" -d 200ms -f folded >"$OUT" 2>"$ERR"
    grep -q CAP_SYS_PTRACE "$ERR"
    grep -q 'sys_.*_\[k\]' "$OUT"
    grant bpf perfmon sys_ptrace
    "$TIDEMARK" profile --mode off-cpu -p "$PID" -d 200ms -f folded >"$OUT"
    grep -q '^actors;.*;main;' "$OUT"
}

@test "spans work with CAP_SYS_ADMIN, and name it where the kernel wants it" {
    local job=(gc -f json --span 'nap=nap,return' -- ./spans 1)
    "$TIDEMARK" "${job[@]}" >"$OUT" 2>"$ERR" || grep -q CAP_SYS_ADMIN "$ERR"
    grant bpf perfmon sys_admin
    "$TIDEMARK" "${job[@]}" >"$OUT"
    assert_json "$OUT" 'of("op") | map(.name) | equals(["nap"])'
}

@test "a missing capability is named" {
    grant bpf
    assert_refused 1 CAP_PERFMON stat -p $$ -d 100ms
    grant perfmon
    assert_refused 1 CAP_BPF serve --listen 127.0.0.1:0 -p $$
    grant bpf perfmon
    assert_refused 1 CAP_SETUID stat --run-as root -- true
}
