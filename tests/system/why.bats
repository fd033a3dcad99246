#!/usr/bin/env bats
# Stalls with known causes, against the workload's own clock.

load trace

HOG="hog:cpu=$CPU1,fifo,take=0,mark=hogging,spin=30,mark=done"
VICTIM="victim:cpu=$CPU1,sleep=50,mark=before,post=0,mark=after,sleep=20,quit"

# The stall that the hog's spinning fell in.
STARVED='def starved: mark("hog"; "hogging").ts as $ts | of("stall")
    | map(select(.tid == tid("victim") and .ts > $ts and .ts - .dur_ns < $ts + 1e6))[0];'

# starve ARG...: runs `why` until the switch that ends the stall is seen. A kernel that hides some
# tasks from tracers hides the switch away from them too.
starve() {
    for _ in 1 2 3 4 5; do
        run_json why --limit 50 "$@"
        ! expect "$STARVED"'starved.unknown_ns == 0' 2>/dev/null || return 0
    done
}

@test "why: a starved thread is named, with its cause, at the time on its own clock" {
    starve -- "$WORKLOADS/actors" "$HOG" "$VICTIM" idler:loop,sleep=40,repeat parked:take=5
    expect "$STARVED"'starved
        | (.state | equals("wait")), (.comm | equals("victim")), (.cpu | equals('"$CPU1"')),
          (.ts | between(mark("hog"; "done").ts - 1e5; mark("victim"; "after").ts + 1e5)),
          (.ts - .dur_ns | between(mark("victim"; "before").ts - 1e5; mark("hog"; "hogging").ts + 1e5)),
          (.behind | map(select(.tid == tid("hog") and .comm == "hog"))[0].ns | between(29 | ms; 1e10)),
          ((.behind | total(.ns)) + .others_ns + .waking_ns + .unknown_ns == .wait_ns),
          ([.allowed_cpus, .idle_cpu, .throttled_ns] | equals([1, null, 0]))'
    expect 'of("stall") | map(select(.state == "sleep" and (.comm | IN("idler", "parked")))) | equals([])'
    expect 'of("delay") | map(select(.by_comm == "hog" and .tid == tid("victim")))[0].ns >= (29 | ms)'
}

@test "why: a neighbour outside the filter is blamed and never listed, live and from a recording" {
    start_actors "hog:cpu=$CPU1,fifo,gate,mark=hogging,spin=30,mark=done"
    hog=$PID hog_out=$WORKLOAD_OUT
    start_actors "victim:cpu=$CPU1,spin"
    victim=$PID
    start_tracer why -f json --limit 100 -p "$victim"
    spawn "$TIDEMARK" record -o "$TMP/run.tmk" -p "$victim" 2>"$TMP/record.err"
    await_line "$PID" "$TMP/record.err" recording
    kill -USR1 "$hog"
    await_line "$hog" "$hog_out" '"done"'
    stop_tracer
    TRACER=$PID stop_tracer
    check="$STARVED"'(starved.behind | map(select(.tid == tid("hog")))[0].ns >= (29 | ms)),
        (of("stall") + of("delay") | all(.pid == pid("victim")))'
    expect "$check"
    replay why -f json --limit 100 >"$OUT"
    expect "$check"
    replay why --limit 100 | grep -E " [0-9.]+m?s +hog \(tid $(tid_of hog), pid $hog\)$"
}

@test "why: a quota is named, and no neighbour is blamed for it" {
    make_cgroup cpu
    set_quota "$CGROUP" 3000 100000
    start_actors "held:cpu=$CPU1,spin"
    move_to_cgroup "$CGROUP" "$PID"
    run_json why -p "$PID" -d 0.6
    expect 'of("stall") | max_by(.throttled_ns)
        | ((.state == "throttled") == (.throttled_ns > .wait_ns)), (.throttled_ns | between(20 | ms; 1e10)),
          ((.behind | total(.ns)) <= .dur_ns - .throttled_ns)'
    expect 'last.dur_ns as $ns | of("delay") | map(select(.cause == "quota"))[0]
        | (.tid | equals(tid("held"))), (.ns | between($ns / 5; $ns))'
}

@test "why: a stall that is still going on at the end is listed" {
    start_actors "victim:gate,vfork=100000"
    start_tracer why -f json -t "$(tid_of victim)" --limit 100
    open_gate
    wait_until grep -q '^State:.D' "/proc/$(tid_of victim)/status"
    note blocked
    sleep 0.1
    note leaving
    stop_tracer
    expect 'last.ts as $last | of("stall") | map(select(.state == "blocked" and .cut_end))[0]
        | .ts == $last, .dur_ns >= noted("leaving") - noted("blocked") - skew'
}

@test "why: the chain of wakers leads to the thread that held things up" {
    run_json why --limit 100 -- "$WORKLOADS/actors" \
        holder:take=2,work=30,post=0 middle:take=0,post=1 \
        client:sleep=20,mark=before,post=2,take=1,mark=after,quit
    expect 'of("stall") | map(select(.tid == tid("client") and .state == "sleep")) | max_by(.dur_ns)
        | (.woken_by[:2] | map([.tid, .comm]) | equals([[tid("middle"), "middle"], [tid("holder"), "holder"]])),
          (.ts | between(mark("client"; "before").ts + (29 | ms); mark("client"; "after").ts))'
}

@test "why: waiting for a child to finish is no stall, unless --sleeps asks" {
    record parent:helper=30,sleep=30,quit
    replay why -f json --limit 100 >"$OUT"
    expect 'of("stall") | map(select(.state == "sleep" and .tid == tid("parent"))) | equals([])'
    replay why -f json --limit 100 --sleeps >"$OUT"
    expect 'of("stall") | map(select(.state == "sleep" and .tid == tid("parent") and .dur_ns > 2e7))
        | length >= 1'
}

@test "why: a stall inside an operation says so" {
    starve --span post=libc.so:sem_post,return -- "$WORKLOADS/actors" "$HOG" \
        "${VICTIM/sleep=50/sleep=200}"
    expect "$STARVED"'starved | .dur_ns as $ns | .during[0]
        | ([.kind, .name] | equals(["span", "post"])), (.ns | near($ns; 0; 2e5))'
}

@test "why: with --stacks it says where the thread and its waker were" {
    "$TIDEMARK" record --stacks -o "$TMP/run.tmk" -- "$WORKLOADS/actors" \
        holder:take=2,work=30,post=1 client:sleep=20,post=2,take=1,sleep=5,quit >"$TMP/workload.run" 2>"$ERR"
    replay why -f json --limit 100 --sleeps >"$OUT"
    expect 'of("stall") | map(select(.tid == tid("client") and .state == "sleep"
            and .woken_by[0].tid == tid("holder")))[0]
        | (.frames | any(.name == "step_take")), (.woken_by[0].frames | any(.name | test("sem_post")))'
    replay why --limit 100 --sleeps | grep -q '^    waker in '
}

@test "why: odd names stay text, and --limit is kept" {
    record_odd_names
    replay why --limit 100 >"$TMP/text"
    assert_harmless "$TMP/text"
    grep -qF 'new\x0aline (tid' "$TMP/text"
    replay why -f json --limit 3 >"$OUT"
    expect '(of("stall") | map(.rank) | sort | equals([1, 2, 3])), (of("delay") | length | equals(3))'
    assert_refused 2 'from 1 to 10000' why --limit 0
}
