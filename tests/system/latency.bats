#!/usr/bin/env bats
# Percentiles and histograms, against waits that the workload timed itself.

load stat

# A real-time thread wakes its victim and keeps the CPU for a known time. The pairs are on
# different CPUs and wait very differently, so only a true merge gives their common percentiles.
trace_known_waits() {
    chrt -f 1 true || skip "real-time priority is not allowed here"
    need_two_cpus
    start_actors \
        hog:cpu=0,fifo,gate,loop,note=posting0,post=0,note=posted0,spin=1,note=leaving0,take=1,repeat=150,gate,mark=end \
        hog:cpu=1,fifo,gate,loop,note=posting1,post=2,note=posted1,spin=5,note=leaving1,take=3,repeat=50,gate,mark=end \
        victim:cpu=0,fifo,loop,take=0,note=woke0,post=1,repeat=150,post=4,gate,gate,mark=end \
        victim:cpu=1,fifo,loop,take=2,note=woke1,post=3,repeat=50,post=4,gate,gate,mark=end \
        usher:take=4,take=4,mark=over
    start_stat -p "$PID" -i 0 "$@"
    open_gate
    await_mark usher over
    stop_tracer
    open_gate
    wait_until has_all_notes
}

has_all_notes() {
    [ "$(grep -c '"end"' "$WORKLOAD_OUT")" = 4 ]
}

# Each true wait lies between what `shortest` and `longest` give for it.
WAITS='def spans($from; $to; $pairs): [$pairs[] as $pair | [marks("\($from, $to)\($pair)")] | transpose[] | .[1].ts - .[0].ts] | sort;
    def shortest($pairs): spans("posted"; "leaving"; $pairs);
    def longest($pairs): spans("posting"; "woke"; $pairs);
    def record($mark): marks($mark)[0].tid as $tid | of("thread") | map(select(.tid == $tid))[0];
    def quantile($pairs; $fraction): (longest($pairs) | length * $fraction | ceil) as $rank
        | between(shortest($pairs)[$rank - 1] * 0.875; longest($pairs)[$rank - 1] * 1.125);
    def matches($pairs): (.wait_p50_ns | quantile($pairs; 0.5) | about("p50")),
        (.wait_p99_ns | quantile($pairs; 0.99) | about("p99")), (.wait_max_ns | quantile($pairs; 1) | about("max"));'

@test "each thread's p50, p99 and max are those of its own waits" {
    trace_known_waits
    expect "$WAITS"' (0, 1) as $pair | record("woke\($pair)") | matches([$pair])'
}

@test "percentiles merge across CPUs and threads" {
    trace_known_waits --by comm
    expect "$WAITS"' of("comm") | map(select(.comm == "victim"))[0] | matches([0, 1])'
}

@test "a thread that never waited has no percentiles" {
    start_actors sleeper
    wait_until is_off_cpu "/proc/$PID/task/$(tid_of sleeper)"
    run_stat -p "$PID" -d 0.1 -i 0
    expect 'records("sleeper")[0] | [.wait_p50_ns, .wait_p99_ns] | equals([null, null])'
}

@test "--hist has a bucket entry for each wait, run slice and stretch off the CPU" {
    trace_known_waits --hist
    # The kernel may lend the CPU to starved threads once, which splits a run slice.
    expect "$WAITS"' def count($low; $high): map(select(.to_ns > $low and .from_ns <= $high).count) | add;
        (record("woke1").hist | (.wait | count(shortest([1])[0] * 0.99; longest([1])[-1] * 1.01) | between(50; 51)),
            (.off_cpu | count(4.9e6; infinite) | between(49; 51))),
        (record("posted1").hist.run | count(4.9e6; infinite) | between(45; 51))'
}

@test "a histogram holds no more time than its thread spent in that state" {
    start_actors napper:loop,sleep=1,repeat "other:cpu=$CPU1,loop,sleep=5,repeat"
    run_stat -p "$PID" -d 1 -i 0 --hist
    expect 'def least: total(.from_ns * .count);
        of("thread")[] | . as $thread | .hist
        | (.run | least | between(0; $thread | on_cpu + 1e5) | about("\($thread.comm) run")),
          (.wait | least | between(0; $thread.wait_ns + 1e5) | about("\($thread.comm) wait")),
          (.off_cpu | least | between(0; $thread | .dur_ns - on_cpu + 1e5) | about("\($thread.comm) off the CPU"))'
}

@test "--hist draws three distributions in text" {
    start_actors napper:loop,sleep=1,repeat
    "$TIDEMARK" stat -p "$PID" -d 0.2 --hist >"$OUT"
    [ "$(grep -ciE '^(waits|run slices|off-CPU).*: [1-9]' "$OUT")" = 3 ]
    grep -qE '1\.05ms - 2\.10ms +[1-9]' "$OUT"
}
