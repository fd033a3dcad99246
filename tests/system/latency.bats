#!/usr/bin/env bats
# Percentiles and histograms, against waits that the workload timed itself.

load stat

# A real-time thread wakes its victim and keeps the CPU for a known time. The pairs are on
# different CPUs and wait very differently, so only a true merge gives their common percentiles.
trace_known_waits() {
    chrt -f 1 true || skip "real-time priority is not allowed here"
    need_two_cpus
    start_actors \
        hog:cpu=0,fifo,gate,loop,mark=posted0,post=0,spin=1,take=1,repeat=150,mark=end0 \
        hog:cpu=1,fifo,gate,loop,mark=posted1,post=2,spin=5,take=3,repeat=50,mark=end1 \
        victim:cpu=0,fifo,loop,take=0,mark=woke0,post=1,repeat \
        victim:cpu=1,fifo,loop,take=2,mark=woke1,post=3,repeat
    start_stat -p "$PID" -i 0 "$@"
    open_gate
    await_mark hog end0
    await_mark hog end1
    stop_tracer
}

WAITS='def waits($pair): [marks("woke\($pair)"), marks("posted\($pair)")] | transpose | map(.[0].ts - .[1].ts);
    def quantile($waits; $fraction): ($waits | sort) as $sorted | ($waits | length * $fraction | ceil) as $rank
        | between($sorted[$rank - 2] * 0.875; ($sorted[$rank] // $sorted[-1]) * 1.125);
    def matches($waits): (.wait_p50_ns | quantile($waits; 0.5) | about("p50")),
        (.wait_p99_ns | quantile($waits; 0.99) | about("p99")),
        (.wait_max_ns | near($waits | max; 0.125) | about("max"));'

@test "each thread's p50, p99 and max are those of its own waits" {
    trace_known_waits
    expect "$WAITS"' (0, 1) as $pair | of("thread") | map(select(.tid == marks("woke\($pair)")[0].tid))[0]
        | matches(waits($pair))'
}

@test "percentiles merge across CPUs and threads" {
    trace_known_waits --by comm
    expect "$WAITS"' of("comm") | map(select(.comm == "victim"))[0] | matches(waits(0) + waits(1))'
}

@test "a thread that never waited has no percentiles" {
    start_actors sleeper
    wait_until is_off_cpu "/proc/$PID/task/$(tid_of sleeper)"
    run_stat -p "$PID" -d 0.1 -i 0
    expect 'records("sleeper")[0] | [.wait_p50_ns, .wait_p99_ns] | equals([null, null])'
}

@test "--hist has a bucket entry for each wait, run slice and stretch off the CPU" {
    trace_known_waits --hist
    expect "$WAITS"' def count($low; $high): map(select(.to_ns > $low and .from_ns <= $high).count) | add;
        (of("thread") | map(select(.tid == marks("woke1")[0].tid))[0].hist
            | (.wait | count(waits(1) | min * 0.875; waits(1) | max * 1.125) | equals(50)),
              (.off_cpu | count(4e6; infinite) >= 49)),
        (of("thread") | map(select(.tid == marks("posted1")[0].tid))[0].hist.run | count(4.9e6; infinite) >= 49)'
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
