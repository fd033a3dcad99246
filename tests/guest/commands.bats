#!/usr/bin/env bats
# bats file_tags=guest
# Each command's BPF programs load on this kernel and tell the truth about a known scene.

load ../system/stat

setup() {
    in_guest || skip "this captures the stacks of the whole machine"
}

@test "trace gives each switch, wake-up and rename" {
    start_actors ping:cpu=0,gate,loop,post=0,take=1,repeat=50,rename=tired,mark=end pong:cpu=0,loop,take=0,post=1,repeat
    freeze "$PID"
    read_kernel "$PID" before
    start_tracer trace -f json -p "$PID"
    kill -CONT "$PID"
    open_gate
    await_mark ping end
    freeze "$PID"
    read_kernel "$PID" after
    stop_tracer
    expect '(tid("ping", "pong") as $tid | kernel($tid; "before"; "after") as $truth
            | of("switch") | map(select(.prev_tid == $tid)) | length | equals($truth.voluntary + $truth.involuntary)),
        (of("wake") | any([.tid, .waker_tid] | sort == ([tid("ping", "pong")] | sort))),
        (of("rename") | map([.tid, .comm]) | equals([[tid("ping"), "tired"]]))'
}

@test "why names the thread that was in the way" {
    start_actors hog:cpu=1,fifo,gate,post=0,work=200,mark=end victim:cpu=1,fifo,take=0,mark=woke
    start_tracer why -f json -t "$(tid_of victim)"
    open_gate
    await_mark victim woke
    stop_tracer
    assert_json "$OUT" 'of("stall") | max_by(.dur_ns) | .dur_ns > 1.9e8, (.behind[0].comm | equals("hog"))'
}

@test "profile unwinds running and sleeping threads of the whole machine" {
    start_actors spinner:spin napper:loop,sleep=20,repeat sleeper:sleep
    "$TIDEMARK" profile --mode wall -d 1 -f json >"$OUT"
    assert_json "$OUT" 'of("stack") | (["spinner", "burn"], ["napper", "step_sleep"], ["sleeper", "step_sleep"]) as [$comm, $function]
        | map(select(.comm == $comm and any(.frames[]; .kind == "native"))) | total(.ns) as $all
        | map(select(any(.frames[]; .name == $function))) | total(.ns) / $all | between(0.8; 1)'
}
