#!/usr/bin/env bats
# record, and reading what it wrote. Most of the reader's cases are in tests/unit.

load stat

FILE=$TMP/run.tmk
KEPT=$BATS_TEST_DIRNAME/data/version-1.tmk
PING_PONG=('ping:loop,post=0,take=1,repeat' 'pong:loop,take=0,post=1,repeat')

start_recorder() {
    local PID
    spawn "$TIDEMARK" record "$@" 2>"$TMP/said"
    TRACER=$PID
    await_said recording
}

await_said() {
    await_line "$TRACER" "$TMP/said" "$1"
}

# replay COMMAND FILE ARG...
replay() {
    "$TIDEMARK" "$1" -f json -r "${@:2}" >"$OUT" 2>"$ERR"
}

size_reaches() {
    (($(stat -c %s "$FILE") >= $1))
}

# Waits until the file holds the time of a new mark.
await_recorded() {
    note "$1"
    wait_until reaches_mark "$1"
}

reaches_mark() {
    replay stat "$FILE" --by system &&
        (($(query "$OUT" last.ts) >= $(grep -F "\"$1\"" "$TMP/workload.notes" | jq .ts)))
}

# bats test_tags=guest
@test "stat -r agrees with the kernel's counters, and with a live stat of the same run" {
    start_actors a:cpu=0,spin b:cpu=0,loop,spin=2,sleep=1,repeat "${PING_PONG[@]}"
    freeze "$PID"
    read_kernel "$PID" before
    start_recorder -o "$FILE" -p "$PID"
    recorder=$TRACER
    start_stat -p "$PID" -i 0
    kill -CONT "$PID"
    sleep 1
    freeze "$PID"
    read_kernel "$PID" after
    stop_tracer
    TRACER=$recorder stop_tracer
    mv "$OUT" "$TMP/live"

    replay stat "$FILE"
    expect 'agrees_with_kernel, (names | equals(["a", "actors", "b", "ping", "pong"]))'
    assert_json "$OUT" 'of("thread")[] | . as $ours
        | $live[] | select(.tid == $ours.tid)
        | (.migrations | equals($ours.migrations)),
          (.wait_max_ns | near($ours.wait_max_ns; 0.01; 100000))' --slurpfile live "$TMP/live"
    replay stat "$FILE" -i 100ms --by thread,cpu
    expect agrees_with_kernel
}

@test "a recording streams through a pipe, apart from the program's output, and with its status" {
    set -o pipefail
    status=0
    "$TIDEMARK" record -o - -- "$WORKLOADS/actors" worker:work=50,quit=3 2>"$TMP/workload.1" |
        replay stat - || status=$?
    ((status == 3))
    grep -q '"mark":"ready"' "$TMP/workload.1"
    assert_json "$OUT" 'well_formed, (last.reason | equals("end-of-input")),
        (of("thread") | map(.comm) | sort | equals(["actors", "worker"])),
        (of("thread")[] | select(.comm == "worker").run_ns | near(50e6; 0.1))'
}

@test "a recording of two intervals gives two reports" {
    "$TIDEMARK" record -o "$FILE" -d 200ms
    replay stat "$FILE" -i 100ms --by system
    assert_json "$OUT" 'well_formed, (of("system") | length | equals(2))'
}

@test "a filter finds a thread that the recorder had not selected" {
    start_actors outsider:loop,sleep=1,repeat
    "$TIDEMARK" record -o "$FILE" -- sleep 0.2
    replay stat "$FILE"
    expect 'names | equals(["sleep"])'
    replay stat "$FILE" -t "$(tid_of outsider)"
    expect '(names | equals(["outsider"])), (thread("outsider").dur_ns == last.dur_ns)'
}

@test "a recording is private, also in place of a file that was not" {
    umask 0
    "$TIDEMARK" record -o "$FILE" -- true
    [ "$(stat -c %a "$FILE")" = 600 ]
    head -c 1000000 /dev/zero >"$TMP/old.tmk"
    "$TIDEMARK" record -o "$TMP/old.tmk" -- true
    [ "$(stat -c %a "$TMP/old.tmk")" = 600 ]
    (($(stat -c %s "$TMP/old.tmk") < 1000000))
}

@test "a run that fails to start leaves a recording as it was, and makes none" {
    cp "$KEPT" "$FILE"
    for path in "$FILE" "$TMP/new.tmk"; do
        for wrong in '-p 4194304' "-- $TMP/missing" '-G /missing' "--gc-log $TMP/no/log -p 1"; do
            # shellcheck disable=SC2086 # several words
            run ! "$TIDEMARK" record -o "$path" -d 1 $wrong
        done
    done
    cmp "$KEPT" "$FILE"
    [ ! -e "$TMP/new.tmk" ]
}

@test "wrong usage gets one line with the remedy" {
    assert_refused 2 'add --last' record -o "$FILE" --trigger 'wait>1ms'
    assert_refused 2 'quote it' record -o "$FILE" --last 1s --trigger wait
    assert_refused 2 "as in 'wait>20ms'" record -o "$FILE" --last 1s --trigger 'wait<1ms'
    assert_refused 2 '4M or more' record -o "$FILE" --last 1s --max-memory 100
    assert_refused 1 'cannot write .*No such file' record -o "$TMP/no/stall.tmk" --last 1s
    assert_refused 2 'add -r FILE' stat --from 1s
    assert_refused 2 '--control works only on the live' stat -r "$KEPT" --control "$TMP/fifo"
    assert_refused 2 '--event works only on the live' stat -r "$KEPT" -e page-faults
    assert_refused 2 'starts no program' trace -r "$KEPT" -- true
    assert_refused 2 'after the end .* 6.39s long' trace -r "$KEPT" --from 7s
    TZ=CET-1 assert_refused 2 'after the end .* begins at 2027-01-02 13:00:00.000' trace -r "$KEPT" --from 14:00
    TZ=CET-1 assert_refused 2 'before the start .* begins at 2027-01-02 13:00:00.000' trace -r "$KEPT" --to 12:00
    assert_refused 2 'give --duration' trace -r "$KEPT" --from 2s --to 1s
    assert_refused 1 'not a tidemark recording' stat -r "$TIDEMARK"
    assert_refused 1 'Is a directory' stat -r "$TMP"
    "$TIDEMARK" record -o "$FILE" -- true
    assert_refused 1 'record --stacks' profile -r "$FILE"
    run -2 script -qec "$TIDEMARK record" /dev/null
    [[ $output == *"not for a terminal"* ]]
}

@test "after SIGKILL, the file holds all that it had while the recorder ran" {
    start_actors sleeper:sleep "${PING_PONG[@]}"
    start_recorder -o "$FILE" -p "$PID"
    await_recorded written
    kill -KILL "$TRACER"
    wait_tracer 137
    replay stat "$FILE"
    grep -q 'has no end' "$ERR"
    expect '(last.ts >= noted("written")), (thread("sleeper").sleep_ns == last.dur_ns),
        (thread("ping").voluntary > 0)'
}

@test "a full disk ends the run with an error, and what fitted can be read" {
    start_actors "${PING_PONG[@]}"
    mkdir "$TMP/disk"
    run -1 unshare --mount sh -c 'mount -t tmpfs -o size=600k none "$1" && "$2" record -o "$1/a" -p "$3"
        status=$?; cp "$1/a" "$4"; exit $status' - "$TMP/disk" "$TIDEMARK" "$PID" "$FILE"
    [[ $output == *"No space left"* ]]
    replay stat "$FILE"
    expect 'thread("ping").voluntary > 0'
}

@test "a recorder whose reader has gone ends quietly" {
    set -o pipefail
    "$TIDEMARK" record 2>"$ERR" | head -c 1 >/dev/null
}

@test "what a stopped recorder lost is counted, and left out of the totals" {
    start_actors sleeper:sleep "${PING_PONG[0]/:/:cpu=0,}" "${PING_PONG[1]/:/:cpu=0,}"
    freeze "$PID"
    start_recorder -o "$FILE" -p "$PID"
    kill -STOP "$TRACER"
    kill -CONT "$PID"
    # More laps than the kernel's buffer holds, which is 4 MB for each CPU.
    PATIENCE=90 wait_until awk -v laps=$((60000 * $(getconf _NPROCESSORS_CONF))) '{exit $3 < laps}' \
        "/proc/$PID/task/$(tid_of ping)/schedstat"
    freeze "$PID"
    kill -CONT "$TRACER"
    await_recorded resumed
    stop_tracer
    grep -q 'events were lost' "$TMP/said"
    replay stat "$FILE"
    assert_json "$OUT" 'well_formed, (last.lost > 0), (last.lost == (of("lost") | total(.count))),
        (of("thread")[].dur_ns + (map(select(.what == "events").dur_ns) | max) <= last.dur_ns)'
}

@test "a damaged chunk is reported and skipped" {
    cp "$KEPT" "$FILE"
    printf 'damage' | dd of="$FILE" bs=1 seek=10000 conv=notrunc status=none
    replay trace "$FILE"
    grep -q 'is damaged: skipping' "$ERR"
    assert_json "$OUT" 'well_formed, (last.dur_ns | equals(6393498241)),
        (of("lost") | map(select(.what == "damaged")) | length == 1 and .[0].count > 100)'
}

# The values are those of the simulated machine that the file was written from.
@test "the recording of version 1 reads as it always has, and without privileges" {
    totals='of("system")[] | states + [.voluntary, .involuntary, .migrations]'
    setpriv --bounding-set=-all --inh-caps=-all "$TIDEMARK" stat -r - --by system -f json \
        <"$KEPT" >"$OUT"
    assert_json "$OUT" "$totals | equals([11297020876, 0, 20910563251, 2898722031, 10885663913,
        3331486593, 599, 372, 27])"
    replay stat "$KEPT" --by system --from 2027-01-02T12:00:05Z
    assert_json "$OUT" "$totals | equals([2434798937, 0, 4597721622, 688452141, 2826085145,
        600928083, 140, 85, 1])"
    replay trace "$KEPT"
    assert_json "$OUT" '[of("switch", "wake", "fork", "exec", "exit", "op", "trigger", "lost") | length]
        | equals([1534, 607, 40, 43, 40, 15, 17, 23])'
    "$TIDEMARK" profile -r "$KEPT" -f folded | grep -q 'function_7;function_4;function_1 '
}

@test "the flight recorder writes a file around a stall, whose earlier times are negative" {
    start_actors hog:cpu=0,fifo,gate,mark=from,spin=150,mark=to victim:cpu=0,loop,sleep=1,repeat
    start_recorder -o "$TMP/stall.tmk" -t "$(tid_of victim)" --last 200ms --trigger 'wait>50ms' \
        --after 100ms --max-files 1000
    sleep 0.3
    open_gate
    await_mark hog to
    sleep 0.4
    stop_tracer
    await_said 'wait of .* in victim .* wrote .*/stall.1.tmk'
    [ "$(stat -c %a "$TMP/stall.1.tmk")" = 600 ]

    replay trace "$TMP/stall.1.tmk" --clock relative
    expect '(first.ts | between(-200e6; -1)), (last.ts | equals(100e6)),
        (of("trigger")[0].ts | equals(0)),
        (of("switch") | any(.ts == 0 and .next_comm == "victim" and .wait_ns > 50e6))'
    for file in "$TMP"/stall.*.tmk; do
        replay trace "$file"
        cat "$OUT"
    done >"$TMP/all"
    assert_json "$TMP/all" '($marks[] | select(.mark == "to").ts) as $to
        | of("switch") | any(.next_comm == "victim" and .ts > $to and .ts - .wait_ns < $to - 50e6)' \
        --slurpfile marks "$WORKLOAD_OUT"
}

@test "SIGUSR1 writes numbered files, of which the latest are kept, and no other run's are touched" {
    start_actors sleeper:sleep
    cp "$KEPT" "$TMP/stall.2.tmk"
    start_recorder -o "$TMP/stall.tmk" -p "$PID" --last 1s --max-files 2
    for number in 1 3 4; do
        note "before $number"
        kill -USR1 "$TRACER"
        await_said "SIGUSR1: wrote .*/stall.$number.tmk"
    done
    stop_tracer
    [ "$(cd "$TMP" && echo .tidemark* stall*)" = '.tidemark* stall.2.tmk stall.3.tmk stall.4.tmk' ]
    cmp "$KEPT" "$TMP/stall.2.tmk"
    replay stat "$TMP/stall.4.tmk"
    expect '(thread("sleeper").sleep_ns == last.dur_ns), (last.ts > noted("before 4"))'
}

@test "into a pipe, the flight recorder writes once and ends" {
    set -o pipefail
    start_actors napper:loop,sleep=30,repeat
    "$TIDEMARK" record -p "$PID" --last 1s --trigger 'sleep>=25ms' --clock relative |
        replay trace -
    expect 'of("wake") | last | .ts == 0 and .comm == "napper"'
}
