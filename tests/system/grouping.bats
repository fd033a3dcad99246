#!/usr/bin/env bats
# --by, --active, --sort and --limit.

load stat

@test "every key gives the sums of the kernel's counters" {
    start_actors twin:cpu=0,spin "twin:cpu=$CPU1,loop,work=1,sleep=1,repeat" other:loop,sleep=1,repeat
    local key tracers=() keys=(process comm cgroup cpu system 'thread,cpu' 'comm,cpu')
    freeze "$PID"
    for key in "${keys[@]}"; do
        OUT=$TMP/$key start_stat -p "$PID" -i 0 --by "$key"
        tracers+=("$TRACER")
    done
    thaw_and_trace 0.5 -i 0
    for TRACER in "${tracers[@]}"; do
        stop_tracer
    done
    for key in "${keys[@]}"; do
        OUT=$TMP/$key expect "of(\"${key%,*}\")"' | summed as $sum
            | ("run_ns", "wait_ns", "voluntary", "involuntary") as $field | $sum[$field]
            | near((marks("after") | total(.[$field])) - (marks("before") | total(.[$field]));
                if $field | endswith("_ns") then 0.005 else 0 end) | about($field)'
    done
    OUT=$TMP/process expect 'of("process") | map([.pid, .comm, .threads]) | equals([[pid("other"), "actors", 4]])'
    OUT=$TMP/comm expect 'of("comm") | map([.comm, .threads]) | sort | equals([["actors", 1], ["other", 1], ["twin", 2]])'
    OUT=$TMP/system expect '(ended - began) as $window | of("system")
        | map([.threads, .dur_ns, (.idle_ns | type)]) | equals([[4, 4 * $window, "number"]])'
}

@test "thread,cpu splits a thread's time by where it ran" {
    need_two_cpus
    start_actors mover:cpu=0,gate,work=100,cpu=1,work=200,mark=end
    start_stat -p "$PID" -i 0 --by thread,cpu
    open_gate
    await_mark mover end
    stop_tracer
    expect '(ended - began) as $window | records("mover") | sort_by(.cpu) | (map(.cpu) | equals([0, 1])),
        (.[0].run_ns | near(1e8; 0.1)), (.[1].run_ns | near(2e8; 0.1)), (total(.dur_ns) | equals($window))'
}

@test "every thread is in every report, unless --active" {
    start_actors sleeper spinner:spin
    wait_until is_off_cpu "/proc/$PID/task/$(tid_of sleeper)"
    wait_until is_off_cpu "/proc/$PID"
    run_stat -p "$PID" -d 0.3 -i 100ms
    expect 'of("thread") | group_by(.ts)[] | map(.comm) | sort | equals(["actors", "sleeper", "spinner"])'
    run_stat -p "$PID" -d 0.3 -i 100ms --active
    expect 'names | equals(["spinner"])'
    run_stat -p "$PID" -d 0.1 --by cpu,thread --active
    expect 'of("cpu") | map(.comm) | unique | equals(["spinner"])'
}

@test "--sort and --limit keep the highest rows" {
    start_actors sleeper spinner:spin napper:loop,sleep=1,repeat
    run_stat -p "$PID" -d 0.3 -i 0 --limit 1
    expect 'names | equals(["spinner"])'
    run_stat -p "$PID" -d 0.3 -i 0 --limit 1 --sort voluntary
    expect 'names | equals(["napper"])'
}
