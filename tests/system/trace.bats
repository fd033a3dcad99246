#!/usr/bin/env bats
# The live timeline, against the kernel's counters and the workload's own clock.

load trace

@test "trace: switches agree with the kernel's counters" {
    start_actors a:cpu=0,loop,work=0.2,post=0,take=1,repeat "b:cpu=$CPU1,loop,take=0,post=1,repeat" \
        c:cpu=0,loop,work=1,sleep=1,repeat
    freeze "$PID"
    read_kernel "$PID" before
    start_tracer trace -f json -p "$PID"
    kill -CONT "$PID"
    sleep 0.3
    freeze "$PID"
    read_kernel "$PID" after
    stop_tracer
    expect 'tid("a", "b", "c") as $tid | kernel($tid; "before"; "after") as $truth | of("switch")
        | (map(select(.prev_tid == $tid)) | length | equals($truth.voluntary + $truth.involuntary)),
          (map(select(.prev_tid == $tid and .prev_state != "wait")) | length
            | equals($truth.voluntary)),
          (map(select(.next_tid == $tid)) | total(.wait_ns) | between(0; $truth.wait_ns * 1.02 + 1e5))'
    expect 'pid("a") as $pid | of("switch") | all(.prev_pid == $pid or .next_pid == $pid)'
}

@test "trace: a wake-up names its waker, and never the thread that an interrupt cut into" {
    run_json trace -- "$WORKLOADS/actors" spinner:cpu=0,spin taker:loop,take=0,repeat \
        timer:cpu=0,mark=begin,loop,sleep=2,post=0,repeat=30,mark=end,quit
    expect 'of("wake") | map(select(.ts > mark("timer"; "begin").ts and .ts < mark("timer"; "end").ts))
        | (map(select(.tid == tid("timer") and .waker_tid == null and .context != "thread"))
            | length | between(20; 60)),
          (map(select(.tid == tid("timer") and .waker_tid == tid("spinner"))) | equals([])),
          (map(select(.tid == tid("taker") and .waker_tid == tid("timer") and .context == "thread"))
            | length | between(1; 31))'
}

@test "trace: one thread has each of its names in turn" {
    start_actors 'old:fork,mark=forked,gate,exec=new:rename=first;sleep=1;rename=second;sleep=1;quit'
    await_mark old forked
    child=$(query "$WORKLOAD_OUT" 'map(select(.mark == "forked"))[0].pid')
    start_tracer trace -f json -p "$child"
    open_gate
    wait_tracer
    expect 'map(select(.type | IN("exec", "rename")) | [.type, .old_comm, .comm])
        | equals([["exec", "old", "actors"], ["rename", "actors", "new"], ["rename", "new", "first"],
            ["rename", "first", "second"]])'
    expect 'of("switch") | map(select(.prev_tid == tid("new")) | .prev_comm)
        | index("first") < index("second") and index("first") != null'
    expect 'of("fork") | map([.tid, .parent_tid]) | equals([[tid("new"), pid("new")]])'
    expect 'of("exit") | map(.tid) | sort | equals([pid("new"), tid("new")] | sort)'
}

@test "trace: a migration says from where to where" {
    need_two_cpus
    run_json trace -- "$WORKLOADS/actors" mover:cpu=0,mark=go,cpu=1,cpu=0,quit
    expect 'of("migrate") | map(select(.tid == tid("mover") and .ts > mark("mover"; "go").ts)
        | [.from_cpu, .to_cpu]) | equals([[0, 1], [1, 0]])'
}

# A program can only read a clock while it runs, and these run for a few microseconds at a time.
assert_marks_fall_in_slices() {
    assert_json "$OUT" '$marks[0].tid as $tid | of("switch")
        | map(select(.next_tid == $tid or .prev_tid == $tid)) as $edges
        | [range(1; $edges | length) | select($edges[.].prev_tid == $tid)
            | [$edges[. - 1].ts, $edges[.].ts]] as $slices
        | ($marks | length | equals(40)),
          ($marks | map(.ts as $ts | select($slices | all($ts < .[0] - 1e5 or $ts > .[1] + 1e5)))
            | equals([]))' --slurpfile marks "$TMP/log"
}

@test "trace: times line up with a program's own log to 100 us, on each clock" {
    for clock in monotonic realtime boottime; do
        run_json trace --clock $clock -- python3 -Sc 'import os, sys, time
for _ in range(40):
    time.sleep(0.003)
    now = time.clock_gettime_ns(getattr(time, "CLOCK_" + sys.argv[1].upper()))
    print("{\"tid\":%d,\"ts\":%d}" % (os.getpid(), now))' $clock
        cp "$TMP/workload.run" "$TMP/log"
        assert_marks_fall_in_slices
    done
}

@test "trace: text gives the time of day on the realtime clock, and counts from 0 on the relative one" {
    record one:sleep=1,quit
    second=$(replay trace -f json --clock realtime | jq -s '.[1].ts / 1e9 | floor')
    TZ=XYZ-2 replay trace --clock realtime | sed -n 2p >"$OUT"
    grep "^$(TZ=XYZ-2 date -d "@$second" '+%F %T')\.[0-9]\{6\} " "$OUT"
    replay trace -f json --clock relative >"$OUT"
    expect '(first.ts | equals(0)), (last.ts == last.dur_ns)'
}

@test "trace: an event is written though nothing follows it" {
    start_actors "lone:cpu=$CPU1,gate,rename=arrived"
    start_tracer trace -f json -p "$PID"
    open_gate
    await_line "$TRACER" "$OUT" '"rename".*"arrived"'
}

@test "trace: --min-wait gives the long waits alone, live and from a recording" {
    actors=("victim:cpu=$CPU1,sleep=5,mark=before,loop,post=0,sleep=1,repeat=4,mark=after,quit"
        "hog:cpu=$CPU1,fifo,loop,take=0,spin=30,repeat")
    check='(.[1:-1] | all(.type == "switch" and .wait_ns >= 2e7)),
        (mark("victim"; "before").ts as $before | mark("victim"; "after").ts as $after
            | of("switch") | map(select(.next_tid == tid("victim") and .ts > $before and .ts < $after + 1e5))
            | total(.wait_ns) | bracketed(30 | ms; $after - $before))'
    run_json trace --min-wait 20ms -- "$WORKLOADS/actors" "${actors[@]}"
    expect "$check"
    record "${actors[@]}"
    replay trace -f json >"$TMP/all"
    replay trace -f json --min-wait 20ms >"$OUT"
    assert_json "$OUT" 'of("switch")
        | length > 0, equals($all | of("switch") | map(select(.wait_ns >= 2e7)))' \
        --slurpfile all "$TMP/all"
}

@test "trace: CSV holds the same records as JSON, and odd names stay text in each format" {
    record_odd_names
    for format in text json csv; do
        replay trace -f $format >"$TMP/$format"
        assert_harmless "$TMP/$format"
    done
    python3 - "$TMP" <<'EOF'
import csv, json, sys
records = [json.loads(line) for line in open(sys.argv[1] + "/json", encoding="utf-8")][1:-1]
rows = list(csv.DictReader(open(sys.argv[1] + "/csv", encoding="utf-8", newline=""), strict=True))
lines = open(sys.argv[1] + "/text", encoding="utf-8").read().splitlines()[1:]
assert len(records) == len(rows) == len(lines), (len(records), len(rows), len(lines))
for record, row, line in zip(records, rows, lines):
    assert None not in row and None not in row.values(), row
    assert line.split()[2] == record["type"], line
    for name, value in record.items():
        if not name.endswith("comm"):
            assert row[name] == ("" if value is None else str(value)), (record, row)
names = {record["comm"] for record in records if record["type"] == "rename"}
assert names >= {'q"uote', "back\\slash", "com,ma", "semi;colon", "new\nline", "\x1b[31mred", "=1+1",
                 "</script>", "half\ufffd\ufffd", "", "ütf 8"}, names
assert {"'=1+1", "com,ma", "new\nline", 'q"uote'} <= {row["comm"] for row in rows}
EOF
}

@test "trace: a closed pipe is a quiet end, and a full disk an error" {
    start_actors busy:loop,sleep=1,repeat
    for format in text perfetto; do
        "$TIDEMARK" trace -f $format -p "$PID" 2>"$ERR" | head -c 1 >/dev/null
        [ "${PIPESTATUS[0]}" = 0 ]
        [ ! -s "$ERR" ]
    done
    record one:sleep=1,quit
    for format in text json csv dat perfetto; do
        assert_refused 1 'No space left' trace -r "$TMP/run.tmk" -f $format -o /dev/full
    done
    assert_refused 1 'No space left' why -r "$TMP/run.tmk" -o /dev/full
}

@test "trace: nothing is lost to a reader that pauses" {
    "$TIDEMARK" trace -f json -- "$WORKLOADS/actors" a:loop,sleep=0.02,repeat=3000,quit 2>"$ERR" |
        { sleep 1 && cat; } >"$OUT"
    expect 'of("switch") | map(select(.prev_comm == "a")) | length | between(2000; 9000)'
}

@test "trace: INT, TERM and HUP in a storm give complete output" {
    start_actors a:cpu=0,loop,post=0,take=1,repeat b:cpu=0,loop,take=0,post=1,repeat
    for signal in INT TERM HUP; do
        start_tracer trace -f json -p "$PID"
        await_line "$TRACER" "$OUT" '"switch"'
        stop_tracer $signal
        tail -n 1000 "$OUT" >"$TMP/tail"
        assert_json "$TMP/tail" 'last | [.type, .reason] | equals(["end", "signal"])'
    done
}
