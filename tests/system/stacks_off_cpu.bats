#!/usr/bin/env bats
# Stacks off the CPU: every stretch of 1 ms has its own, however fast its thread switches.

load stacks

# off_cpu_of PROGRAM ARG...
off_cpu_of() {
    "$TIDEMARK" profile --mode off-cpu -f json -- "$@" >"$OUT" 2>"$ERR"
}

# A nap's timer starts just before its switch. If a hypervisor takes the CPU between the two, the
# stretch is a short one, so these tests let a few naps go without a stack.

# assert_naps COUNT: so many paths each have a nap of 1 ms, under a stack that is whole.
assert_naps() {
    assert_stacks '(last.lost | equals(0)), (through("nap") | map(select(.cut)) | equals([])),
        (through("nap") | map(spelt) | max < $count),
        (through("nap") | group_by(spelt) | map(select(total(.ns) >= 900000)) | length
            | between($count * 0.97 - 2; $count))' --argjson count "$1"
}

@test "off-cpu: 20,000 call paths that each block 1 ms are all told apart" {
    "$TIDEMARK" profile --mode off-cpu -f folded -- "$SCENES" paths 20000 >"$OUT"
    # Root first, so the lowest bit comes first.
    awk -F ';' '/;nap;/ && !/\[cut\]/ {
            path = 0; bit = 1
            for (i = 1; i <= NF; i++)
                if ($i == "zero" || $i == "one") { path += bit * ($i == "one"); bit *= 2 }
            split($NF, last, " "); us[path] += last[2]
        }
        END {
            for (path in us) if (path + 0 >= 20000) { print "no such path:", path; exit 1 }
            for (path = 0; path < 20000; path++) napped += us[path] >= 900
            print napped, "paths"
            exit napped < 19800
        }' "$OUT"
}

# bats test_tags=guest
@test "off-cpu: each long stretch in a storm of short ones has its stack" {
    local bursts=200 nap_ms=1
    # An emulator uses up much of a millisecond between the timer and the switch.
    in_guest && bursts=10 nap_ms=20
    NAP_MS=$nap_ms off_cpu_of "$SCENES" storm "$bursts" 3
    assert_naps "$bursts"
    assert_stacks 'through("rally") | all_whole(";storm;rally;")'
}

@test "off-cpu: so it has under a stack of 100 KB" {
    off_cpu_of "$SCENES" storm 20 500
    assert_naps 20
}

# bats test_tags=guest
@test "off-cpu: a thread asleep throughout has its stack, for the whole time" {
    start_workload scenes sleep 0
    wait_until is_paused "$PID"
    "$TIDEMARK" profile --mode off-cpu -d 0.3 -p "$PID" -f json >"$OUT"
    assert_stacks 'last.dur_ns as $whole | stacks | (length | equals(1)), (.[0]
        | (.state | equals("sleep")), (.ns | equals($whole)), (.cut | equals(false)),
          (chain | test("^_start;.*;main;sleep_for_good;.*pause")))'
}

# bats test_tags=guest
@test "off-cpu: the nap that is open at the start has its stack" {
    start_workload actors "napper:loop,sleep=$(in_guest && echo 50 || echo 3),repeat"
    for _ in 1 2 3; do
        "$TIDEMARK" profile --mode off-cpu -d 0.1 -p "$PID" -f json >"$OUT"
        assert_stacks 'stacks | map(select(.frames == [])) | equals([])'
    done
}

@test "off-cpu: 2,000 sleeping threads all have theirs" {
    start_workload scenes crowd 2000
    "$TIDEMARK" profile --mode off-cpu -d 0.5 -p "$PID" -f json >"$OUT"
    assert_stacks '(last.lost | equals(0)), (through("sleep_in_crowd") | map(select(.cut | not).tid)
        | unique | length | equals(2000))'
}

@test "off-cpu: a thread that falls asleep for good after a storm has its stack" {
    mkfifo "$TMP/go"
    spawn sh -c 'read -r _ <"$1" && exec "$0" storm 2 3 stay' "$SCENES" "$TMP/go" >"$TMP/said"
    start_tracer profile --mode off-cpu -f json -p "$PID"
    echo >"$TMP/go"
    await_line "$PID" "$TMP/said" ready
    wait_until is_paused "$PID"
    sleep 0.03
    stop_tracer
    assert_stacks 'through("pause") | (total(.ns) >= 20e6), (map(chain | test(";storm;sleep_for_good;")) | all)'
}

@test "off-cpu: a thread that enters the selection asleep has its stack" {
    make_cgroup v2
    start_workload scenes sleep 0
    wait_until is_paused "$PID"
    start_tracer profile --mode off-cpu -G "$CGROUP" -f json
    move_to_cgroup "$CGROUP" "$PID"
    sleep 0.1
    stop_tracer
    assert_stacks 'through("sleep_for_good") | total(.ns) >= 100e6'
}

@test "off-cpu: a recording has the same stacks with their names, once the program is gone" {
    cp "$SCENES" "$TMP/program"
    "$TIDEMARK" record --stacks -o "$TMP/run.tmk" -- "$TMP/program" storm 20 3
    rm "$TMP/program"
    "$TIDEMARK" profile -r "$TMP/run.tmk" --mode off-cpu -f json >"$OUT"
    assert_naps 20
}

@test "off-cpu: a neighbour that wakes a selected thread gives no stack" {
    start_workload actors caller:loop,sleep=3,post=0,repeat callee:loop,take=0,repeat
    local callee
    callee=$(grep -lx callee /proc/"$PID"/task/*/comm | cut -d/ -f5)
    "$TIDEMARK" record --stacks -d 0.3 -t "$callee" -o "$TMP/run.tmk"
    "$TIDEMARK" profile -r "$TMP/run.tmk" --mode wall -f json >"$OUT"
    assert_stacks 'stacks | map(.comm) | unique | equals(["callee"])'
    "$TIDEMARK" why -r "$TMP/run.tmk" --sleeps -f json >"$OUT"
    assert_json "$OUT" '[of("stall")[].woken_by[0]? | select(.comm == "caller") | .frames | length]
        | unique | equals([0])'
}
