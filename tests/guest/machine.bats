#!/usr/bin/env bats
# bats file_tags=guest
# Cases that need control of the whole machine.

load ../system/stat

setup() {
    in_guest || skip "this changes machine-wide settings"
    echo 4194304 >/proc/sys/kernel/pid_max
}

# start_with_tid TID NAME: a process of one thread, which wakes often.
start_with_tid() {
    [ -e "$TMP/never" ] || mkfifo "$TMP/never"
    cp /usr/bin/bash "$TMP/$2"
    echo $(($1 - 1)) >/proc/sys/kernel/ns_last_pid
    spawn "$TMP/$2" -c 'while :; do read -t 0.01; done <>"$0"' "$TMP/never"
    ((PID == $1))
    wait_until grep -qx "$2" "/proc/$PID/comm"
}

end_process() {
    kill "$1"
    wait "$1" || true
}

@test "a reused tid is another thread, and inherits no selection" {
    start_with_tid 20000 first
    OUT=$TMP/all start_stat -i 0 --comm first --comm second
    local all=$TRACER
    start_stat -i 0 -t 20000,$$ -p 20000
    end_process 20000
    note between
    start_with_tid 20000 second
    sleep 0.2
    stop_tracer
    TRACER=$all stop_tracer
    expect 'began as $began | of("thread") | map(select(.tid == 20000))
        | (map(.comm) | equals(["first"])), .[0].dur_ns < noted("between") - $began'
    OUT=$TMP/all expect 'ended as $ended | of("thread") | sort_by(.comm)
        | (map([.tid, .comm]) | equals([[20000, "first"], [20000, "second"]])),
        .[1].dur_ns < $ended - noted("between")'
}

@test "tids that share their low 16 bits are told apart" {
    local low=30000 high=$((30000 + 63 * 65536))
    start_with_tid "$low" low
    start_with_tid "$high" high
    OUT=$TMP/both start_stat -i 200ms -t "$low,$high"
    local both=$TRACER
    start_stat -i 0 -t "$low,$$"
    end_process "$low"
    note gone
    OUT=$TMP/both await_reports 3
    stop_tracer
    TRACER=$both stop_tracer
    expect 'names | index("low") != null, (index("high") | equals(null))'
    OUT=$TMP/both expect '(ended - began) as $window | of("thread") | map(select(.comm == "high"))
        | (total(.dur_ns) | equals($window)), (map(select(.ts - .dur_ns > noted("gone"))) | total(.voluntary) > 0)'
}

@test "the highest tid is selected and printed whole" {
    start_with_tid 4194303 top
    run_stat -d 0.3 -i 0 -p 4194303
    expect 'of("thread") | map([.pid, .tid, .voluntary > 0]) | equals([[4194303, 4194303, true]])'
    "$TIDEMARK" stat -d 0.1 -p 4194303 | grep -w 4194303 | grep -q top
}

# What the kernel has allocated for itself, in KiB.
kernel_kb() {
    awk '/^(Percpu|VmallocUsed|SUnreclaim):/ {kb += $2} END {print kb}' /proc/meminfo
}

@test "kernel memory is within 1 MiB for each possible CPU and 1 KiB for each thread" {
    local possible before used
    possible=$(($(sed 's/.*-//' /sys/devices/system/cpu/possible) + 1))
    start_actors idle:crowd=1000
    before=$(kernel_kb)
    start_stat -p "$PID" --by system -i 200ms
    await_reports 1
    used=$(($(kernel_kb) - before))
    stop_tracer
    echo "# $used KiB with $possible possible CPUs" >&3
    ((used <= possible * 1024 + 1002))
    expect 'of("system")[0].threads | equals(1002)'
}

@test "a CPU that comes online during the trace is covered, and may go again" {
    local online=/sys/devices/system/cpu/cpu1/online
    echo 0 >"$online"
    defer eval "echo 1 >$online"
    start_actors late:gate,cpu=1,work=200,touch=1000,mark=end
    start_stat -p "$PID" -i 200ms --by thread,cpu -e page-faults
    echo 1 >"$online"
    await_reports 2
    open_gate
    await_mark late end
    echo 0 >"$online"
    await_reports 2
    stop_tracer
    expect '(ended - began) as $window | (thread("late").dur_ns | equals($window)),
        (records("late") | map(select(.cpu == 1))
        | total(.run_ns) >= 2e8, (total(.events["page-faults"]) | between(1000; 1100)))'
}
