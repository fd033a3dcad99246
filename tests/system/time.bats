#!/usr/bin/env bats
# Where a thread's time went, against the kernel's counters and the workload's clock.

load stat

# bats test_tags=guest
@test "run time, wait time and switches are the kernel's own" {
    start_actors hog1:cpu=0,spin hog2:cpu=0,spin napper:cpu=0,loop,sleep=1,work=0.2,repeat \
        roamer:loop,work=2,sleep=3,repeat "hopper:loop,cpu=0,work=10,cpu=$CPU1,work=10,repeat" \
        ping:cpu=0,loop,post=0,take=1,repeat "pong:cpu=$CPU1,loop,take=0,post=1,repeat"
    thaw_and_trace 1.5 -i 200ms
    expect 'agrees_with_kernel, (tids | length | equals(8)), (thread("hog1").wait_ns > 1e8)'
}

@test "more switching threads than a CPU has slots are each the kernel's own" {
    start_actors many:cpu=0,crowd=1500
    freeze "$PID"
    read_kernel "$PID" before
    start_stat -p "$PID" -i 0
    for _ in 1 2 3; do
        kill -CONT "$PID"
        sleep 0.1
        kill -STOP "$PID"
        sleep 0.1
    done
    freeze "$PID"
    read_kernel "$PID" after
    stop_tracer
    expect '(of("thread") | length | equals(1502)),
        (("run_ns", "wait_ns", "voluntary", "involuntary") as $field | total(.[$field] // 0)
        | near((marks("after") | total(.[$field])) - (marks("before") | total(.[$field]));
            if $field | endswith("_ns") then 0.005 else 0 end) | about($field))'
}

# bats test_tags=guest
@test "the idle task is never a thread, and each CPU's time adds up" {
    start_actors napper:loop,sleep=1,repeat
    run_stat -d 0.5 -i 0
    expect '(tids | index(0) | equals(null)), (names | map(select(startswith("swapper"))) | equals([])),
        (thread("napper").voluntary > 0)'
    run_stat -d 0.5 -i 0 --by cpu
    expect 'first.cpus as $cpus | (ended - began) as $window | of("cpu") | map(select(.idle_ns))
        | (length | equals($cpus)), (.[] | on_cpu + .idle_ns | near($window; 0.01; skew))'
}

@test "no duration is negative or longer than its interval" {
    start_actors a:cpu=0,loop,sleep=0.05,repeat "b:cpu=$CPU1,loop,sleep=0.05,repeat"
    run_stat -p "$PID" -d 1 -i 20ms
    expect '(ended - began) as $window | (thread("a", "b").dur_ns | equals($window)),
        (of("thread")[] | .wait_max_ns // 0 | between(0; $window)),
        (began as $began | records("a", "b") | map(.dur_ns) as $durations | [$began] + map(.ts)
        | [range(1; length) as $i | .[$i] - .[$i - 1]] | equals($durations))'
}

@test "a long sleep after a futex ping-pong is not a wait" {
    start_actors ping:cpu=0,gate,loop,post=0,take=1,repeat=3000,sleep=1000,mark=end \
        "pong:cpu=$CPU1,loop,take=0,post=1,repeat=3000,sleep=1000,mark=end"
    freeze "$PID"
    read_kernel "$PID" before
    start_stat -p "$PID" -i 0
    kill -CONT "$PID"
    open_gate
    await_mark ping end
    await_mark pong end
    freeze "$PID"
    read_kernel "$PID" after
    stop_tracer
    expect 'agrees_with_kernel, (records("ping", "pong")[0] | .wait_max_ns < 8e8, .sleep_ns > 1e9)'
}

# bats test_tags=guest
@test "sleeps that cross the window's edges are cut there" {
    start_actors a b:gate,mark=woke,spin c:busy-gate,mark=tired
    sleep 0.3
    start_stat -p "$PID" -i 0
    sleep 0.4
    note signal
    open_gate
    await_mark b woke
    await_mark c tired
    wait_until is_off_cpu "/proc/$PID/task/$(tid_of c)"
    note asleep
    sleep 0.4
    stop_tracer
    expect 'began as $began | ended as $ended
        | (thread("a") | .sleep_ns, .dur_ns | equals($ended - $began)),
        (thread("b").sleep_ns | bracketed(noted("signal") - $began; mark("b"; "woke").ts - $began)),
        (thread("c").sleep_ns | bracketed($ended - noted("asleep"); $ended - mark("c"; "tired").ts))'
}

# bats test_tags=guest
@test "a spinner that began before the trace runs in every report" {
    start_actors "spinner:cpu=$CPU1,spin"
    read_kernel "$PID" before
    start_stat -p "$PID" -i 300ms
    read_kernel "$PID" started
    await_reports 4
    read_kernel "$PID" stopping
    stop_tracer
    read_kernel "$PID" after
    # The kernel brings a running thread's counter up to date at each tick, 10 ms apart at most.
    expect '(records("spinner")[:4][] | .run_ns > 0, (runnable == .dur_ns)),
        (thread("spinner").run_ns | between(kernel(tid("spinner"); "started"; "stopping").run_ns - 2e7;
            kernel(tid("spinner"); "before"; "after").run_ns + 2e7))'
}

share_a_cpu() {
    start_actors "a:cpu=0,$1" "b:cpu=0,$1"
    thaw_and_trace 0.8 -i 0
    expect 'agrees_with_kernel, ([thread("a", "b")] | ., reverse | . as [$one, $other]
        | ($one.blocked_ns / $one.dur_ns | between(0; 0.02)),
        ($one.wait_ns / ($other | on_cpu) > 0.9), ($one.run_ns / $other.run_ns | between(0.7; 1.5)))'
}

@test "two spinners on one CPU each wait while the other runs" {
    share_a_cpu spin
}

@test "two threads preempted inside the kernel are waiting, not asleep" {
    share_a_cpu zero
}

# bats test_tags=guest
@test "a stopped process is asleep, and a vfork parent is blocked" {
    start_actors stopped:spin
    freeze "$PID"
    local stopped=$PID
    start_actors early:vfork late:gate,mark=from,vfork=300,mark=to
    wait_until grep -q '^State:.D' "/proc/$PID/task/$(tid_of early)/status"
    wait_until is_off_cpu "/proc/$PID/task/$(tid_of early)"
    start_stat -p "$stopped,$PID" -i 0
    open_gate
    await_mark late to
    stop_tracer
    expect '(ended - began) as $window | (thread("stopped").sleep_ns | equals($window)),
        (thread("early").blocked_ns | equals($window)),
        (thread("late") | .blocked_ns + runnable
            | bracketed(mark("late"; "to").ts - mark("late"; "from").ts; $window)),
        (thread("late").blocked_ns | bracketed(2e8; mark("late"; "to").ts - mark("late"; "from").ts))'
}

# bats test_tags=guest
@test "a frozen thread is asleep" {
    start_actors frozen:spin
    if cgroup_mount freezer >/dev/null; then
        make_cgroup freezer
        local switch=freezer.state on=FROZEN off=THAWED state=freezer.state frozen=FROZEN
    else
        make_cgroup v2
        local switch=cgroup.freeze on=1 off=0 state=cgroup.events frozen='frozen 1'
    fi
    move_to_cgroup "$CGROUP" "$PID"
    start_stat -p "$PID" -i 0
    echo "$on" >"$CGROUP/$switch"
    wait_until grep -qx "$frozen" "$CGROUP/$state" || true
    sleep 0.3
    echo "$off" >"$CGROUP/$switch"
    stop_tracer
    expect 'thread("frozen") | .sleep_ns > 2.5e8, .blocked_ns < 5e7'
}

@test "an idle kernel worker is asleep, not blocked" {
    run_stat -d 0.2 -i 0 --comm 'kworker/R-*' --comm rcu_gp
    expect 'of("thread") | map(select(.voluntary + .involuntary == 0))
        | length > 0, (.[] | .sleep_ns == .dur_ns)'
}

@test "the totals add up under a UDP flood" {
    start_actors receiver:fork,mark=child,loop,receive,repeat sender:loop,send,repeat
    await_mark receiver child
    run_stat -p "$PID" --children -d 0.8 -i 100ms
    expect '(ended - began) as $window | (tids | length | equals(4)),
        (of("thread") | group_by(.tid)[] | total(.dur_ns) | equals($window)),
        (of("thread") | map(select(.tid == mark("receiver"; "child").tid)) | total(.run_ns) > 0)'
}

@test "migrations are counted" {
    need_two_cpus
    start_actors hopper:cpu=0,gate,loop,cpu=1,cpu=0,repeat=50,mark=end still:cpu=0,loop,sleep=1,repeat
    start_stat -p "$PID" -i 50ms
    open_gate
    await_mark hopper end
    stop_tracer
    expect '(thread("hopper").migrations | equals(100)), (thread("still").migrations | equals(0))'
}

@test "each clock stamps the run between two readings of it" {
    local before=$EPOCHREALTIME
    run_stat -p $$ -d 0.1 --clock realtime
    expect "(first.clock | equals(\"realtime\")),
        (first.realtime_ns, .[].ts | . / 1e9 | between($before; $EPOCHREALTIME))"
    note before
    run_stat -p $$ -d 0.1
    note after
    expect '.[].ts | between(noted("before"); noted("after"))'
    read -r before _ </proc/uptime
    run_stat -p $$ -d 0.1 --clock boottime
    expect ".[].ts / 1e9 | between($before; $(cut -d ' ' -f 1 /proc/uptime) + 0.01)"
    run_stat -p $$ -d 0.1 --clock relative
    expect '(began | equals(0)), (last | .ts == .dur_ns, .ts >= 1e8, (.reason | equals("duration")))'
}

@test "two tidemarks at once do not disturb each other" {
    start_actors a:cpu=0,spin b:cpu=0,loop,sleep=1,repeat
    freeze "$PID"
    OUT=$TMP/other ERR=$TMP/other.err start_stat -t "$(tid_of b)" -i 30ms
    local other=$TRACER
    thaw_and_trace 0.5 -i 70ms
    expect agrees_with_kernel
    TRACER=$other stop_tracer
    OUT=$TMP/other expect '(names | equals(["b"])), (kernel(tid("b"); "before"; "after") as $truth
        | thread("b") | (.run_ns | near($truth.run_ns; 0.005)), (.voluntary | equals($truth.voluntary)))'
}
