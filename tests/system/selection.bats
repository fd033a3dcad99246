#!/usr/bin/env bats
# Which threads are measured, and from when to when.

load stat

# bats test_tags=guest
@test "-p gives every thread, also a later one, and -t gives one" {
    start_actors bystander:loop,sleep=1,repeat
    start_actors w{1,2,3}:loop,sleep=1,repeat +w4:loop,sleep=1,repeat
    OUT=$TMP/one start_stat -t "$(tid_of w2)" -i 0
    local one=$TRACER
    start_stat -p "$PID" -i 0
    open_gate
    await_mark w4 start
    stop_tracer
    TRACER=$one stop_tracer
    expect 'names | equals(["actors", "w1", "w2", "w3", "w4"])'
    OUT=$TMP/one expect 'tids | equals([tid("w2")])'
}

@test "a worker's tid given to -p is explained" {
    start_actors worker
    run --separate-stderr "$TIDEMARK" stat -d 0.1 -p "$(tid_of worker)"
    # shellcheck disable=SC2154 # set by run
    [[ $stderr == *thread*"$PID"* ]]
}

@test "filters repeat and add up, and lists take commas, spaces and newlines" {
    local pids=()
    for name in a b c d e f; do
        start_actors "$name"
        pids+=("$PID")
    done
    run_stat -d 0.1 -p "${pids[0]},${pids[1]}" -p "${pids[2]} ${pids[0]}"$'\n'"${pids[3]}" -t "$(tid_of e)"
    expect '(names | equals(["a", "actors", "b", "c", "d", "e"])), (of("thread") | length | equals(9))'
}

# bats test_tags=guest
@test "--children follows descendants, old and new, and only when asked" {
    start_actors old:fork,fork,rename=grandchild,mark=up new:gate,fork,rename=newborn,work=20,mark=up
    await_mark old up
    OUT=$TMP/alone start_stat -p "$PID" -i 0
    local alone=$TRACER
    start_stat -p "$PID" --children -i 0
    open_gate
    await_mark new up
    stop_tracer
    TRACER=$alone stop_tracer
    expect '(of("thread") | map(.comm) | sort | equals(["actors", "grandchild", "new", "newborn", "old", "old"])),
        (of("thread")[] | select(.comm == "newborn").run_ns >= 2e7)'
    OUT=$TMP/alone expect 'of("thread") | map(.comm) | sort | equals(["actors", "new", "old"])'
}

@test "the run ends when its last target has gone" {
    start_actors first
    local first=$PID
    start_actors second
    start_stat -p "$first" -t "$(tid_of second)" -i 50ms
    kill "$first"
    await_reports 3
    kill "$PID"
    wait_tracer
    expect 'last.reason | equals("target-exit")'
}

@test "a missing pid is an error at once, and a name that never matched is said at the end" {
    assert_refused 1 4194303 stat -p 4194303
    assert_refused 1 4194303 stat -t 4194303
    run_stat -d 0.1 --comm no-such-name
    expect 'tids | equals([])'
    grep -qiE 'match|no thread' "$ERR"
}

# bats test_tags=guest
@test "--comm counts a thread from the rename that matches to the one that does not" {
    start_actors "x:gate,mark=a,rename=in$$,mark=b,work=100,mark=c,rename=out,mark=d,work=100,mark=end" y:loop,sleep=1,repeat
    start_stat --comm "i?$$*" -i 0
    open_gate
    await_mark x end
    stop_tracer
    expect '(tids | equals([tid("x")])), (thread("x") | .run_ns >= 1e8,
        (.dur_ns | bracketed(mark("x"; "c").ts - mark("x"; "b").ts; mark("x"; "d").ts - mark("x"; "a").ts)))'
}

@test "--comm matches a process's name for all of its threads, now or after an exec" {
    cp "$WORKLOADS/actors" "$TMP/p$$"
    WORKLOADS=$TMP start_workload "p$$" early
    start_stat --comm "p$$" -i 0
    WORKLOADS=$TMP start_workload "p$$" later
    start_actors stranger
    stop_tracer
    expect "names | equals([\"early\", \"later\", \"p$$\"])"
}

@test "--comm takes in a sleeping thread when its process is renamed" {
    mkfifo "$TMP/go"
    spawn python3 -c 'import sys, threading, time
threading.Thread(target=time.sleep, args=(1000,)).start()
print("ready", flush=True)
open(sys.argv[1]).read()
open("/proc/self/comm", "w").write(sys.argv[2])' "$TMP/go" "r$$" >"$TMP/python"
    await_line "$PID" "$TMP/python" ready
    start_stat --comm "r$$" -i 50ms
    echo >"$TMP/go"
    await_reports 4
    stop_tracer
    expect 'tids | length | equals(2)'
}

# bats test_tags=guest
@test "--user selects by the thread's user, also after a setuid" {
    start_actors before:setuid=54321,mark=changed root:loop,sleep=1,repeat \
        during:gate,mark=from,setuid=54321,mark=changed,loop,sleep=1,repeat
    await_mark before changed
    start_stat -u 54321 -i 100ms
    open_gate
    await_line "$TRACER" "$OUT" during
    stop_tracer
    expect '(names | equals(["before", "during"])), ((ended - began) as $window | thread("before").dur_ns == $window),
        (ended as $ended | thread("during").dur_ns | bracketed(0; $ended - mark("during"; "from").ts))'
}

@test "excludes are taken away from the selection" {
    start_actors gone
    local other=$PID
    start_actors a b noisy1 noisy2 +noisy3
    start_stat -p "$PID,$other" --exclude-pid "$other" --exclude-tid "$(tid_of b)" --exclude-comm 'noisy*' -i 0
    stop_tracer
    expect '(names | equals(["a", "actors"])), (tids | length | equals(2))'
    run_stat -d 0.1 --exclude-pid "$PID"
    expect "(of(\"thread\") | map(.pid) | (index($PID) | equals(null)), index($other) != null)"
}

# bats test_tags=guest
@test "--control adds and removes threads at the moment that it is told" {
    start_actors fixed
    local fixed=$PID
    start_actors a:loop,sleep=1,repeat b
    mkfifo "$TMP/control"
    start_stat -p "$fixed" --control "$TMP/control" -i 100ms
    await_reports 1
    note adding
    echo "add pid $PID" >"$TMP/control"
    await_line "$TRACER" "$OUT" '"comm": ?"a"'
    note added
    await_reports 2
    note removing
    printf 'nonsense\nremove tid %d\r\n' "$(tid_of a)" >"$TMP/control"
    await_line "$TRACER" "$ERR" nonsense
    await_reports 2
    note removed
    await_reports 2
    stop_tracer
    expect '(thread("a").dur_ns | bracketed(noted("removing") - noted("added"); noted("removed") - noted("adding"))),
        (ended as $ended | thread("b").dur_ns | bracketed($ended - noted("added"); $ended - noted("adding")))'
}

# bats test_tags=guest
@test "a run ends with its target even if nobody reaps that" {
    local command
    for command in stat profile; do
        rm -f "$TMP/pid"
        spawn sh -c 'sleep 100 & echo $! >"$0"; exec sleep 100' "$TMP/pid"
        wait_until test -s "$TMP/pid"
        wait_until grep -qx sleep "/proc/$PID/comm"
        start_tracer "$command" -f json -p "$(<"$TMP/pid")"
        kill "$(<"$TMP/pid")"
        wait_tracer
        grep -q '^State:.Z' "/proc/$(<"$TMP/pid")/status"
        assert_json "$OUT" 'last.reason == "target-exit"'
    done
}
