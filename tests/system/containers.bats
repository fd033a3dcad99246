#!/usr/bin/env bats
# Cgroups, quotas and pid namespaces.

load stat

late_group() {
    make_cgroup "$1"
    local parent=$CGROUP
    start_actors spinner:spin sleeper
    start_stat --cgroup "$parent" -i 100ms
    make_subgroup "$parent" late
    note entering
    move_to_cgroup "$CGROUP" "$PID"
    note entered
    await_line "$TRACER" "$OUT" spinner
    await_line "$TRACER" "$OUT" sleeper
    note followed-in
    sleep 0.3
    note leaving
    move_to_cgroup "${parent%/*}" "$PID"
    note left
    sleep 0.3
    note followed-out
    sleep 0.2
    stop_tracer
    # The other threads may follow their leader by a moment.
    expect '(names | equals(["actors", "sleeper", "spinner"])),
        (of("thread") | map(select(.comm == "actors")) | total(.dur_ns)
            | bracketed(noted("leaving") - noted("entered"); noted("left") - noted("entering"))),
        (thread("spinner", "sleeper").dur_ns
            | bracketed(noted("leaving") - noted("followed-in"); noted("followed-out") - noted("entering")))'
}

# bats test_tags=guest
@test "a v2 group made later counts a thread while it is inside" {
    late_group v2
}

@test "a group of the cpu controller made later counts a thread while it is inside" {
    late_group cpu
}

@test "of two groups only the chosen one is counted" {
    make_cgroup cpu
    start_actors other:spin
    move_to_cgroup "$CGROUP" "$PID"
    make_cgroup cpu
    start_actors chosen:spin +later
    move_to_cgroup "$CGROUP" "$PID"
    start_stat --cgroup "$CGROUP" -i 0
    open_gate
    await_mark later start
    stop_tracer
    expect 'names | equals(["actors", "chosen", "later"])'
}

@test "a group is found by the path in /proc/PID/cgroup, and a missing one is refused" {
    make_cgroup v2
    start_actors inside
    move_to_cgroup "$CGROUP" "$PID"
    run_stat -d 0.1 --cgroup "$(sed -n 's/^0:://p' "/proc/$PID/cgroup")"
    expect 'names | equals(["actors", "inside"])'
    run ! run_stat -d 0.1 --cgroup "$CGROUP/missing"
    grep -q missing "$ERR"
}

# bats test_tags=guest
@test "--by cgroup gives paths, with the container or unit in them" {
    local id=4f9c1d2e3b4a5f60718293a4b5c6d7e8f9a0b1c2d3e4f5061728394a5b6c7d8e name
    make_cgroup v2
    local parent=$CGROUP
    for name in "docker-$id.scope" web.service; do
        make_subgroup "$parent" "$name"
        start_actors a b
        move_to_cgroup "$CGROUP" "$PID"
    done
    run_stat -d 0.2 -i 0 --cgroup "$parent" --by cgroup
    expect "\"/${parent##*/}\" as \$parent | \"$id\" as \$id"' | of("cgroup") | sort_by(.cgroup)
        | (map([.cgroup, .threads]) | equals([["\($parent)/docker-\($id).scope", 3], ["\($parent)/web.service", 3]])),
        (.[0].container as $container | $id | startswith($container)), (.[1].unit | equals("web.service"))'
}

# throttled_ns GROUP
throttled_ns() {
    sed -n 's/^throttled_time //p; s/^throttled_usec \(.*\)/\1000/p' "$1/cpu.stat"
}

# trace_under_quota GROUP_WITH_QUOTA: $TRUTH is the group's own count of the time held back.
trace_under_quota() {
    # That count is summed over CPUs.
    taskset -acp "$CPU1" "$PID"
    move_to_cgroup "$CGROUP" "$PID"
    set_quota "$1" 20000 100000
    freeze "$PID"
    sleep 0.2
    TRUTH=$(throttled_ns "$1")
    thaw_and_trace 2 -i 250ms
    TRUTH="($(throttled_ns "$1") - $TRUTH)"
}

expect_a_fifth() {
    expect "$TRUTH"' as $truth | agrees_with_kernel, (thread("spinner") | runnable as $all
        | (.run_ns / $all | between(0.15; 0.25) | about("run")),
        (.throttled_ns / $all | near($truth / $all; 0; 0.03) | about("throttled")))'
}

# bats test_tags=guest
@test "a spinner held to 20 ms in 100 is throttled, not waiting" {
    make_cgroup cpu
    start_actors "spinner:cpu=$CPU1,spin"
    trace_under_quota "$CGROUP"
    expect_a_fifth
}

# bats test_tags=guest
@test "a quota on an ancestor throttles too" {
    make_cgroup cpu
    local ancestor=$CGROUP
    [ ! -e "$ancestor/cgroup.subtree_control" ] || echo +cpu >"$ancestor/cgroup.subtree_control"
    make_subgroup "$ancestor" child
    make_subgroup "$CGROUP" grandchild
    start_actors "spinner:cpu=$CPU1,spin"
    trace_under_quota "$ancestor"
    expect_a_fifth
}

# bats test_tags=guest
@test "under a quota, waiting for a sibling is waiting and sleeping is sleeping" {
    make_cgroup cpu
    start_actors "a:cpu=$CPU1,spin" "b:cpu=$CPU1,spin" "sleeper:cpu=$CPU1"
    trace_under_quota "$CGROUP"
    expect "$TRUTH"' as $truth | agrees_with_kernel, (thread("sleeper") | .sleep_ns / .dur_ns > 0.8),
        (thread("a", "b") | runnable as $all | (.wait_ns / $all > 0.04),
        (.throttled_ns / $all | near($truth / $all; 0; 0.06) | about("throttled")))'
}

@test "a neighbour causes waiting, and a quota that is never reached throttles nothing" {
    start_actors neighbour:cpu=0,spin
    make_cgroup cpu
    start_actors victim:cpu=0,spin
    move_to_cgroup "$CGROUP" "$PID"
    set_quota "$CGROUP" 400000 100000
    thaw_and_trace 0.5 -i 0
    expect 'agrees_with_kernel, (thread("victim") | (.throttled_ns | equals(0)), .wait_ns > 1e8)'
}

# bats test_tags=guest
@test "in a pid namespace, ids are those of ps there, also for a deeper one" {
    cat >"$TMP/inside" <<'SCRIPT'
set -e
"$WORKLOADS/actors" near >"$TMP/near" &
unshare --pid --fork "$WORKLOADS/actors" deep >"$TMP/deep" &
until grep -qs ready "$TMP/near" && grep -qs ready "$TMP/deep"; do sleep 0.02; done
ps -L -p "$(pgrep -d , -x actors)" -o pid=,tid=,comm= | sed -E 's/ *(\w+) +(\w+) +(\w+)/[\1,\2,"\3"]/' >"$TMP/ps"
"$TIDEMARK" stat -f json -d 0.1 -i 0 -p "$(pgrep -x actors)" >"$TMP/chosen"
"$TIDEMARK" stat -f json -d 0.1 -i 0 --comm actors >"$TMP/named"
SCRIPT
    start_actors outside
    export TMP TIDEMARK WORKLOADS
    unshare --pid --fork --mount-proc --kill-child bash "$TMP/inside" 3>&-
    local listed='of("thread") | map([.pid, .tid, .comm]) | sort | equals($ps | sort), (length | equals(4))'
    assert_json "$TMP/chosen" "$listed" --slurpfile ps "$TMP/ps"
    assert_json "$TMP/named" "$listed" --slurpfile ps "$TMP/ps"
}

@test "beside a pid namespace, ids are those of ps outside it" {
    spawn unshare --pid --fork --kill-child "$WORKLOADS/actors" inner +later >"$TMP/inner"
    await_line "$PID" "$TMP/inner" ready
    local target
    target=$(pgrep -P "$PID")
    start_stat -p "$target" -i 0
    kill -USR1 "$target"
    await_line "$PID" "$TMP/inner" later
    stop_tracer
    expect "tids | equals([$(ps -L -o tid= -p "$target" | paste -sd ,)] | sort), (length | equals(3))"
}
