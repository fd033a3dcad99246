# `profile` on the live system: its time against a workload's own, and against `stat`.

load helpers

# For jq: the time of a thread in a state, under a function; and all of a thread's time.
TIME='def under($comm; $state; $name): of("stack") | map(select(.comm == $comm
        and .state == $state and any(.frames[]; .name == $name))) | total(.ns);
    def time_of($comm; $state): of("stack") | map(select(.comm == $comm and .state == $state)) | total(.ns);'

@test "profile: wall time lands on the code that ran, slept and was blocked" {
    "$TIDEMARK" profile --mode wall -F 999 -f json -- "$WORKLOADS/phases" work 300 nap 200 block 150 >"$OUT" 2>"$ERR"
    # shellcheck disable=SC2016 # jq's variables
    assert_json "$OUT" "$TIME"'well_formed, last.dur_ns as $all
        | (under("phases"; "run"; "work") | near(300e6; 0.2)),
          (under("phases"; "sleep"; "nap") | between(190e6; $all - 440e6)),
          (under("phases"; "blocked"; "block") | between(140e6; $all - 490e6))'
}

@test "profile: a thread that sleeps from before the start to after the end has its stack" {
    start_workload phases nap 60000
    wait_until grep -q '^State:.S' "/proc/$PID/status"
    "$TIDEMARK" profile --mode off-cpu -p "$PID" -d 300ms -f json >"$OUT" 2>"$ERR"
    # shellcheck disable=SC2016
    assert_json "$OUT" "$TIME"'last.dur_ns as $all | under("phases"; "sleep"; "nap") | equals($all)'
}

@test "profile: time that a quota took is throttled, on the stack that it stopped" {
    make_cgroup cpu
    set_quota "$CGROUP" 5000 50000
    start_workload phases work 60000
    move_to_cgroup "$CGROUP" "$PID"
    "$TIDEMARK" profile --mode wall -p "$PID" -d 600ms -f json >"$OUT" 2>"$ERR"
    # shellcheck disable=SC2016
    assert_json "$OUT" "$TIME"'last.dur_ns as $all | time_of("phases"; "throttled") as $held
        | ($held | between(0.1 * $all; $all)),
          (under("phases"; "throttled"; "work") | near($held; 0.3)),
          (of("stack") | map(select(.comm == "phases")) | total(.ns) | equals($all))'
}

@test "profile: in a storm of switches, each thread's six totals are those of stat" {
    start_workload actors ping:cpu=0,loop,post=0,take=1,repeat pong:cpu=0,loop,take=0,post=1,repeat
    "$TIDEMARK" record --stacks -p "$PID" -d 500ms -o "$TMP/storm.tmk" 2>"$ERR"
    "$TIDEMARK" stat -r "$TMP/storm.tmk" -p "$PID" -f json >"$OUT"
    "$TIDEMARK" profile -r "$TMP/storm.tmk" --mode wall -f json >>"$OUT"
    # shellcheck disable=SC2016
    assert_json "$OUT" "$TIME"'. as $all | (of("thread") | length | equals(3)),
        (of("thread")[] | . as $row | ("run", "stolen", "wait", "throttled", "sleep", "blocked") as $state
            | $all | time_of($row.comm; $state) | equals($row[$state + "_ns"])),
        (of("stack") | map(select(.comm == "ping" and .state != "stolen"))
            | (map(select(.frames == [])) | total(.ns)) / total(.ns) | between(0; 0.3))'
}

@test "profile: samples of an event are counts and not time, also from a recording" {
    "$TIDEMARK" record --stacks -e page-faults -o "$TMP/faults.tmk" -- "$WORKLOADS/actors" \
        toucher:touch=50000,quit=0 >"$OUT" 2>"$ERR"
    "$TIDEMARK" profile -r "$TMP/faults.tmk" -f json >"$OUT"
    assert_json "$OUT" 'of("stack") | (map([.event, .ns]) | unique | equals([["page-faults", null]])),
        (total(.count) > 0)'
    run -0 "$TIDEMARK" profile -r "$TMP/faults.tmk"
    [[ ${lines[0]} == *" page-faults, mode: cpu)" ]]
    "$TIDEMARK" profile -r "$TMP/faults.tmk" --mode wall -f json >"$OUT"
    assert_json "$OUT" 'of("stack") | map(select(.state == "run") | .frames) | unique | equals([[]])'
}
