#!/usr/bin/env bats
# What holds for every command that writes a stream. output.bats and trace.bats have stat's and trace's.

load stat

STORM=('ping:loop,post=0,take=1,repeat' 'pong:loop,take=0,post=1,repeat' 'parent:loop,churn=20,sleep=5,repeat')
OTHERS=(why 'why --stacks' profile 'profile -m wall' gc)

@test "a stop signal in a storm leaves complete output" {
    start_actors "${STORM[@]}"
    local signals=(INT TERM HUP) command turn=0
    for command in "${OTHERS[@]}"; do
        # shellcheck disable=SC2086 # several words
        start_tracer $command -f json -p "$PID"
        PATIENCE=20 stop_tracer "${signals[turn++ % 3]}"
        assert_json "$OUT" 'well_formed, (last.reason | equals("signal"))'
    done
}

@test "a stop signal in a storm leaves a complete recording" {
    start_actors "${STORM[@]}"
    local target=$PID signal
    for signal in INT TERM HUP; do
        spawn sh -c 'trap "" INT; exec "$@"' - "$TIDEMARK" record -p "$target" -o "$TMP/$signal.tmk" 2>"$ERR"
        TRACER=$PID
        wait_until test -s "$TMP/$signal.tmk"
        PATIENCE=20 stop_tracer "$signal"
        run_stat -r "$TMP/$signal.tmk"
        [ ! -s "$ERR" ]
        expect 'thread("ping").voluntary > 0'
    done
}

# each_output FUNCTION: calls it with the arguments for each format of each command, on a recording.
each_output() {
    local command format formats
    # Sampled often, or the profile of so short a program may be empty, and say so.
    "$TIDEMARK" record --stacks -F 9999 --span nap=nap,return -o "$TMP/run.tmk" -- "$WORKLOADS/spans" 20 &>/dev/null
    for command in stat trace why profile gc; do
        formats=$("$TIDEMARK" "$command" -f none 2>&1 | sed 's/.*: use //; s/,\| or//g')
        [[ $formats == text\ json* ]]
        for format in $formats; do
            "$1" "$command" -f "$format" -r "$TMP/run.tmk"
        done
    done
    "$1" check -f json
}

refuses_full_disk() {
    OUT=/dev/full assert_refused 1 'No space' "$@"
}

@test "a full disk is an error in every format" {
    each_output refuses_full_disk
}

ends_quietly() {
    python3 -c 'import os, subprocess, sys
reader, writer = os.pipe()
os.close(reader)
sys.exit(subprocess.call(sys.argv[1:], stdout=writer))' "$TIDEMARK" "$@" 2>"$ERR" || fail "$*: status $?"
    [ ! -s "$ERR" ] || fail "$*: $(<"$ERR")"
}

@test "a closed pipe is a quiet end in every format" {
    each_output ends_quietly
}

@test "different commands at once do not disturb each other, nor does the death of one" {
    start_actors a:cpu=0,spin b:cpu=0,loop,sleep=1,repeat
    freeze "$PID"
    read_kernel "$PID" before
    local target=$PID name
    local -A tracers
    for name in stat trace profile why; do
        OUT=$TMP/$name ERR=$TMP/$name.err start_tracer "$name" -f json -p "$target"
        tracers[$name]=$TRACER
    done
    spawn "$TIDEMARK" record --stacks -p "$target" -o "$TMP/run.tmk" 2>"$ERR"
    tracers[record]=$PID
    wait_until test -s "$TMP/run.tmk"
    kill -CONT "$target"
    sleep 0.3
    kill -KILL "${tracers[why]}"
    sleep 0.3
    freeze "$target"
    read_kernel "$target" after
    for name in stat trace profile record; do
        TRACER=${tracers[$name]} stop_tracer
    done

    OUT=$TMP/stat expect agrees_with_kernel
    run_stat -r "$TMP/run.tmk"
    expect agrees_with_kernel
    OUT=$TMP/trace expect 'tid("b") as $b | kernel($b; "before"; "after") as $truth
        | of("switch") | map(select(.prev_tid == $b)) | length | equals($truth.voluntary + $truth.involuntary)'
    "$TIDEMARK" profile -f json -r "$TMP/run.tmk" >"$TMP/recorded"
    for name in profile recorded; do
        OUT=$TMP/$name expect 'kernel(tid("a"); "before"; "after").run_ns as $run_ns
            | of("stack") | map(select(.comm == "a")) | total(.samples) | near($run_ns * 99 / 1e9; 0.4; 5)'
    done
}

@test "two probes on one function each see every call" {
    mkfifo "$TMP/go"
    spawn "$WORKLOADS/spans" 20 wait <>"$TMP/go" >"$TMP/printed"
    await_line "$PID" "$TMP/printed" ready
    OUT=$TMP/first start_tracer gc -f json -p "$PID" --span nap=nap,return
    local first=$TRACER name
    OUT=$TMP/second start_tracer gc -f json -p "$PID" --span nap=nap,return
    echo >"$TMP/go"
    wait_tracer
    TRACER=$first wait_tracer
    for name in first second; do
        assert_json "$TMP/$name" 'well_formed, (of("op") | map(.dur_ns >= 2e6) | equals([range(20) | true]))'
    done
}
