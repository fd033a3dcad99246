# shellcheck shell=bash disable=SC2034 # the variables are for the tests
# What the tests of operations share.

JDK17=$(compgen -G '/usr/lib/jvm/java-17-openjdk-*' | head -n 1)
IFS=: read -ra OTHER_JDKS <<<"${TIDEMARK_JDKS:-}"
CHURN=(-Xmx64m -Xms64m -XX:ParallelGCThreads=2 -XX:-UsePerfData -cp "$WORKLOADS/java" workloads.Churn)
LOG=$TMP/gc.log

# logged_safepoints FILE...: a JSON array of [name, total, reach].
logged_safepoints() {
    sed -nE 's/.*Safepoint ("[^"]*").*Reaching safepoint: ([0-9]+) ns.*Total: ([0-9]+) ns.*/[\1,\3,\2]/p' "$@" |
        jq -sc .
}

# logged_phases Pause|Concurrent FILE...: a JSON array of [cycle, duration].
logged_phases() {
    sed -nE "s/.*GC\(([0-9]+)\) (.: )?$1 .* ([0-9]+)[.,]([0-9]{3})ms\r?$/[\1,\"\3\4000\"]/p" "${@:2}" |
        jq -sc 'map(.[1] |= tonumber)'
}

SAFEPOINTS='of("op") | map(select(.kind == "safepoint") | [.name, .dur_ns, .reach_ns])'
PAUSES='of("op") | map(select(.kind == "gc" and (.concurrent | not)) | [.context, .dur_ns])'
PHASES='of("op") | map(select(.concurrent and (.name | test("^(.: )?Concurrent"))) | [.context, .dur_ns])'

# assert_matches_log FILE...: $OUT has each operation of the log once, with its exact duration.
assert_matches_log() {
    assert_json "$OUT" "well_formed,
        ($SAFEPOINTS | equals($(logged_safepoints "$@"))),
        ($PAUSES | equals($(logged_phases Pause "$@")), length > 0),
        ($PHASES | sort | equals($(logged_phases Concurrent "$@") | sort))"
}

# start_waiting COMMAND...: starts it as $PID, and waits for "ready". `go` lets it run to its end.
start_waiting() {
    rm -f "$TMP/go"
    mkfifo "$TMP/go"
    exec {GO}<>"$TMP/go"
    spawn "$@" <&"$GO" >"$TMP/printed"
    await_line "$PID" "$TMP/printed" ready
}

go() {
    echo >&"$GO"
    wait_until is_gone "$PID"
}
