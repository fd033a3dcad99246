#!/usr/bin/env bats
# trace.dat as trace-cmd reads it, and Perfetto as protoc does. Loss in every format.

load trace

# The long sleep needs a time extension, and the many laps more than one block of pages.
record_mix() {
    record a:cpu=0,loop,post=0,take=1,repeat=3000,vfork=2,sleep=300,churn=3,quit \
        "b:cpu=$CPU1,loop,take=0,post=1,repeat"
    replay trace -f json >"$OUT"
    events_of_json "$OUT" >"$TMP/wanted"
    [ "$(wc -l <"$TMP/wanted")" -gt 3000 ]
}

@test "dat: trace-cmd reads the events that were written, from a file or a pipe" {
    record_mix
    replay trace -o "$TMP/run.dat"
    replay trace -f dat | cmp - "$TMP/run.dat"
    events_of_dat "$TMP/run.dat" | diff - "$TMP/wanted"
    trace-cmd report -i "$TMP/run.dat" >"$TMP/report" 2>"$ERR"
    [ ! -s "$ERR" ]
    for pair in fork:task_newtask exit:sched_process_free rename:task_rename exec:sched_process_exec; do
        [ "$(grep -c " ${pair#*:}: " "$TMP/report")" = "$(query "$OUT" "of(\"${pair%:*}\") | length")" ]
    done
    grep -qE "^ *a-$(tid_of a) .* sched_waking: +comm=b pid=$(tid_of b) " "$TMP/report"
}

@test "perfetto: protoc reads the events that were written, and the names" {
    record_mix
    replay trace -o "$TMP/run.pftrace"
    events_of_perfetto "$TMP/run.pftrace" | from_zero | diff - <(from_zero <"$TMP/wanted")
    decode_perfetto "$TMP/run.pftrace" | tr -s ' \n' ' ' >"$TMP/decoded"
    grep -qF "threads { tid: $(tid_of b) name: \"b\" tgid: " "$TMP/decoded"
    grep -qF 'primary_trace_clock: 3 ' "$TMP/decoded"
}

@test "exports: odd names stay text" {
    record_odd_names
    replay trace -o "$TMP/run.dat"
    trace-cmd report -i "$TMP/run.dat" >"$TMP/report"
    assert_harmless "$TMP/report"
    for name in 'q"uote' 'new\x0aline' '\x1b[31mred' 'ütf 8' last; do
        grep -qF -- "$name-" "$TMP/report"
    done
    replay trace -o "$TMP/run.pftrace"
    decode_perfetto "$TMP/run.pftrace" >"$TMP/decoded"
    grep -qF 'name: "half\357\277\275\357\277\275"' "$TMP/decoded"
}

@test "exports: a stopped live run leaves a whole file" {
    spawn "$TIDEMARK" trace -o "$TMP/live.dat" -- sh -c 'echo ready; exec sleep 100' >"$OUT"
    TRACER=$PID
    await_line "$TRACER" "$OUT" ready
    kill -TERM "$TRACER"
    wait "$TRACER" || true
    trace-cmd report -i "$TMP/live.dat" | grep -q 'sched_process_exec: *filename=sh '
}

@test "exports: refused on a terminal, and with no room for temporary pages" {
    run -2 script -qec "$TIDEMARK trace -f dat -d 0.1" /dev/null
    [[ $output == *'not for a terminal'* ]]
    record one:quit
    echo precious >"$TMP/old.dat"
    TMPDIR=$TMP/missing assert_refused 1 'set TMPDIR' trace -r "$TMP/run.tmk" -o "$TMP/old.dat"
    [ "$(<"$TMP/old.dat")" = precious ]
}

@test "exports: operations are in every format" {
    "$TIDEMARK" record -o "$TMP/run.tmk" --span nap=libc.so:clock_nanosleep,return -- \
        "$WORKLOADS/actors" one:sleep=100,loop,sleep=5,repeat=3,quit >/dev/null 2>"$ERR"
    count=$(replay trace -f json | grep -c '"type":"op".*"name":"nap"')
    [ "$(replay trace | grep -c ' op .* span nap ')" = "$count" ]
    [ "$(replay trace -f csv | grep -c '^op,.*,span,nap,')" = "$count" ]
    replay trace -o "$TMP/run.dat"
    [ "$(trace-cmd report -i "$TMP/run.dat" | grep -c ' op: *kind=span name=nap ')" = "$count" ]
    replay trace -o "$TMP/run.pftrace"
    [ "$(decode_perfetto "$TMP/run.pftrace" | grep -c '^    name: "nap"')" = "$count" ]
}

@test "exports: a trigger is in every format, and times before it are negative where they can be" {
    "$TIDEMARK" record -o "$TMP/flight.tmk" --last 5s --trigger 'wait>20ms' --after 10ms -- \
        "$WORKLOADS/actors" "victim:cpu=$CPU1,sleep=5,loop,post=0,sleep=1,repeat=3,sleep=50,quit" \
        "hog:cpu=$CPU1,fifo,loop,take=0,spin=30,repeat" >/dev/null 2>"$ERR"
    files=("$TMP"/flight*.tmk)
    mv "${files[0]}" "$TMP/run.tmk"
    replay trace -f json --clock relative >"$OUT"
    expect 'first.ts < 0, (of("trigger") | any(.ts == 0))'
    replay trace --clock relative >"$TMP/text"
    grep -qE '^ *-0\.[0-9]{6} .* switch ' "$TMP/text"
    grep -qE '^ *0\.000000 .* TRIGGER .*wait' "$TMP/text"
    replay why | grep '^Triggered at'
    replay trace --clock relative -o "$TMP/run.dat"
    trace-cmd report -i "$TMP/run.dat" | grep -E '\] +[0-9]\.[0-9]+: trigger: +reason=.*wait'
    replay trace -o "$TMP/run.pftrace"
    decode_perfetto "$TMP/run.pftrace" | grep '^    name: "trigger"'
}

# A storm of twice what the ring holds, and a birth, while both tracers are stopped.
lose_events() {
    local laps=$(($(getconf _NPROCESSORS_CONF) * 80000)) target recorder
    start_actors "b:cpu=$CPU1,fifo,loop,take=0,post=1,repeat" \
        "a:cpu=$CPU1,fifo,gate,mark=storm,loop,post=0,take=1,repeat=$laps,mark=calm,fork,rename=newborn,mark=born,gate,loop,sleep=1,repeat=20,mark=done"
    target=$PID
    spawn "$TIDEMARK" record -o "$TMP/run.tmk" -p "$target" --children 2>"$TMP/record.err"
    recorder=$PID
    await_line "$recorder" "$TMP/record.err" recording
    spawn "$TIDEMARK" trace -f csv -p "$target" --children >"$TMP/csv" 2>"$ERR"
    TRACER=$PID PID=$target
    await_line "$TRACER" "$TMP/csv" '^type'
    freeze "$TRACER"
    freeze "$recorder"
    read_kernel "$target" before
    open_gate
    await_mark a born
    read_kernel "$target" after
    kill -CONT "$TRACER" "$recorder"
    await_line "$TRACER" "$TMP/csv" '^lost'
    open_gate
    await_mark a 'done'
    stop_tracer
    TRACER=$recorder stop_tracer
}

@test "loss: it is counted, placed in time and on its CPU, and shown in every format" {
    (($(getconf _NPROCESSORS_CONF) <= 16)) || skip "the ring of a host this large takes long to fill"
    lose_events

    # Each switch of the storm is an event, and so is the wake-up that ends each voluntary one.
    # Other threads that cut in add a few switches, which the counters of ours do not have.
    python3 - "$TMP" "$CPU1" <<'EOF'
import csv, glob, json, sys
marks = [json.loads(line) for name in glob.glob(sys.argv[1] + "/workload.*") for line in open(name)]
at = {mark["mark"]: mark.get("ts") for mark in marks}
made = sum((2 * mark["voluntary"] + mark["involuntary"]) * (1 if mark["mark"] == "after" else -1)
           for mark in marks if "voluntary" in mark)
rows = list(csv.DictReader(open(sys.argv[1] + "/csv")))
losses = [row for row in rows if row["type"] == "lost" and row["what"] == "events"]
seen = sum(row["type"] in ("switch", "wake") and int(row["ts"]) < at["born"] for row in rows)
lost = sum(int(loss["count"]) for loss in losses)
assert -made / 1000 < seen + lost - made < made / 50, (seen, lost, made)
worst = max(losses, key=lambda loss: int(loss["count"]))
end = int(worst["ts"])
begin = end - int(worst["dur_ns"])
assert worst["cpu"] == sys.argv[2] and at["storm"] < begin < at["calm"] < end + 1e5, (worst, at)
assert not [row for row in rows if row["type"] == "switch" and row["cpu"] == worst["cpu"]
            and begin < int(row["ts"]) < end]
assert any(row["prev_comm"] == "newborn" for row in rows)
EOF

    replay why -f json --limit 1000 >"$OUT"
    assert_json "$OUT" 'well_formed, last.lost == (of("lost") | total(.count)),
        (of("lost") | max_by(.count)) as $gap | of("stall")
        | all(.ts <= $gap.ts - $gap.dur_ns or .ts - .dur_ns >= $gap.ts)'
    read -r count from < <(query "$OUT" 'first.ts as $start | of("lost") | max_by(.count)
        | "\(.count) \(.ts - .dur_ns - $start - 1e5)ns"')
    replay why --from "$from" | grep "^Lost $count events on CPU $CPU1 from "
    replay trace --from "$from" | grep -E " $CPU1  LOST .* $count events in the last"
    replay trace --from "$from" -o "$TMP/run.dat"
    trace-cmd report -i "$TMP/run.dat" >"$TMP/report"
    grep -F "CPU:$CPU1 [$count EVENTS DROPPED]" "$TMP/report"
    grep -E " lost: +what=events count=$count " "$TMP/report"
    replay trace --from "$from" -o "$TMP/run.pftrace"
    decode_perfetto "$TMP/run.pftrace" | tr -s ' \n' ' ' >"$TMP/decoded"
    grep -qF 'lost_events: true' "$TMP/decoded"
    grep -qF "int_value: $count name: \"count\"" "$TMP/decoded"
    grep -qF 'next_comm: "[lost events]"' "$TMP/decoded"
}
