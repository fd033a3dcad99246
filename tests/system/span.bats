#!/usr/bin/env bats
# Spans of a program's own probes and functions. The truth is its own clock.

load helpers
load gc

SPANS=(--span 'job=demo:job__begin,demo:job__end' --span 'nap=nap,return' --span 'descend=descend,descend')

assert_spans() {
    # shellcheck disable=SC2016 # for jq
    assert_json "$OUT" 'well_formed,
        (of("lost") | equals([])),
        (of("op") | (map(.kind) | unique | equals(["span"])),
         (map(.name) | equals([$jobs[] | "nap", "descend", "descend", "descend", "job"])),
         (map(select(.name == "nap")) | .[].dur_ns >= 2e6, (total(.dur_ns) as $dur | total(.run_ns) | between(1; $dur))),
         ([map(select(.name == "job")), $jobs] | transpose[] | . as [$op, $job]
          | ($op.ts - $op.dur_ns | between($job.before - 2e4; $job.began + 2e4)),
            ($op.ts | between($job.ended - 2e4; $job.after + 2e4))))' \
        --slurpfile jobs <(grep '^{' "$TMP/printed")
}

# bats test_tags=guest
@test "spans of a program that tidemark starts" {
    "$TIDEMARK" gc -f json -o "$OUT" "${SPANS[@]}" -- "$WORKLOADS/spans" 5 >"$TMP/printed"
    assert_spans
}

@test "spans of a running process, and not of its twin" {
    spawn "$WORKLOADS/spans" 100000 >/dev/null
    start_waiting "$WORKLOADS/spans" 5 wait
    start_tracer gc -f json -p "$PID" "${SPANS[@]}"
    go
    wait_tracer
    assert_spans
}

@test "spans in a library are complete from the program's first instruction" {
    "$TIDEMARK" gc -f json -o "$OUT" --span main=__libc_start_main,exit -- "$WORKLOADS/spans" 1 >/dev/null
    assert_json "$OUT" '(of("lost") | equals([])), (of("op") | (length | equals(1)), .[].dur_ns >= 2e6)'
}

# Each job has its one span, unless it began in a stretch that is said to be unobserved.
assert_jobs_accounted() {
    # shellcheck disable=SC2016 # for jq
    assert_json "$OUT" 'well_formed, (of("op") as $ops | (of("lost") | map(select(.what == "spans"))) as $lost
        | ($ops | length > 0), ($lost[] | .count | equals(null)),
          ($jobs[] | . as $job | ($ops | map(select(.ts | . > $job.began and . < $job.after)) | length)
           | . == 1 or (. == 0 and any($lost[]; .ts - .dur_ns < $job.ended and .ts > $job.before))))' \
        --slurpfile jobs <(grep '^{' "$TMP/printed")
}

# bats test_tags=guest
@test "spans in new code are seen, or the time without probes is stated" {
    accounted() {
        "$TIDEMARK" gc -f json -o "$OUT" --span "nap=$1,return" -- "${@:2}" >"$TMP/printed"
        assert_jobs_accounted
    }
    accounted nap "$WORKLOADS/spans" 200 fork
    "$TIDEMARK" gc -f json -o "$OUT" "${SPANS[@]:0:2}" -- "$WORKLOADS/spans" 200 fork >"$TMP/printed"
    assert_jobs_accounted
    accounted doze "$WORKLOADS/spans" 200 load
    # shellcheck disable=SC2016 # for the inner shell
    accounted libc.so:clock_nanosleep sh -c '"$0" 1; "$0" 1; "$0" 200' "$WORKLOADS/spans"
}

@test "spans in a library that is named are complete when it is loaded late" {
    for file in libspans.so "$WORKLOADS/libspans.so"; do
        start_waiting "$WORKLOADS/spans" 5 wait load
        start_tracer gc -f json -p "$PID" --span "nap=$file:doze,return"
        go
        wait_tracer
        assert_json "$OUT" '(of("lost") | equals([])), (of("op") | length | equals(5))'
    done
}

@test "a process that came and went while tidemark was stopped is not passed over" {
    start_waiting "$WORKLOADS/spans" 5 wait fork
    start_tracer trace -f json -p "$PID" --children --span nap=nap,return
    kill -STOP "$TRACER"
    go
    kill -CONT "$TRACER"
    wait_tracer
    assert_json "$OUT" 'well_formed, (of("op") | equals([])), (of("lost") | any(.what == "spans" and .dur_ns > 1e7))'
}

@test "the time without probes is recorded, and stated in each format" {
    "$TIDEMARK" record -o "$TMP/run.tmk" --span nap=nap,return -- "$WORKLOADS/spans" 5 fork >/dev/null
    "$TIDEMARK" gc -r "$TMP/run.tmk" -f json >"$OUT"
    local ts dur
    read -r ts dur < <(query "$OUT" 'of("lost") | map(select(.what == "spans"))[0] | "\(.ts) \(.dur_ns)"')
    "$TIDEMARK" gc -r "$TMP/run.tmk" -f csv | grep -Ex "lost,$ts,,,,,$dur,+spans,"
    "$TIDEMARK" gc -r "$TMP/run.tmk" -f csv --summary | grep -Ex "lost,$ts,+$dur,spans"
    "$TIDEMARK" gc -r "$TMP/run.tmk" | grep -Ex '\(lost an unknown number of spans in the [0-9.]+.?s before [0-9.]+\)'
}

@test "without the privilege to probe, the message names it" {
    is_sanitized && skip "the leak checker needs to trace its own process"
    start_waiting "$WORKLOADS/spans" 1 wait
    run -1 setpriv --reuid=65534 --inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon \
        /dev/stdin gc -p "$PID" --span nap=nap,return <"$TIDEMARK"
    [[ ${lines[0]} == *"cannot put probes on process $PID"*CAP_SYS_PTRACE ]]
}

@test "the life of a process whose probes were refused is stated" {
    is_sanitized && skip "the leak checker needs to trace its own process"
    cp "$WORKLOADS/spans" "$TMP/spans-$$"
    spawn setpriv --reuid=65534 --inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon \
        /dev/stdin gc -f json -n "spans-$$" --span nap=nap,return <"$TIDEMARK" >"$OUT"
    TRACER=$PID
    await_line "$TRACER" "$OUT" '"type":"start"'
    "$TMP/spans-$$" 100 >"$TMP/printed"
    stop_tracer
    # shellcheck disable=SC2016 # for jq
    assert_json "$OUT" 'well_formed, (of("lost") | any(.what == "spans" and .ts - .dur_ns < $jobs[0].before and .ts > $jobs[-1].after))' \
        --slurpfile jobs "$TMP/printed"
}

@test "every function of the name is probed" {
    objcopy --redefine-sym descend=nap "$WORKLOADS/spans" "$TMP/twice"
    "$TIDEMARK" gc -f json -o "$OUT" --span nap=nap,return -- "$TMP/twice" 2 >/dev/null
    assert_json "$OUT" 'of("op") | length | equals(8)'
}

@test "the return of a Go function, and a point in too many places, are not probed" {
    echo Go >"$TMP/info"
    # shellcheck disable=SC2046 # an option for each
    objcopy --redefine-sym nap=main.nap --add-section .go.buildinfo="$TMP/info" \
        $(seq -f '--add-symbol=many=.text:%g,function' 300) "$WORKLOADS/spans" "$TMP/odd"
    start_waiting "$TMP/odd" 1 wait
    run -1 "$TIDEMARK" gc -p "$PID" --span nap=main.nap,return
    [[ ${lines[0]} == *"the return of a Go function would crash"* ]]
    run -1 "$TIDEMARK" gc -p "$PID" --span many=many,return
    [[ ${lines[0]} == *"'many' in over 256 places"* ]]
}

@test "a span that cannot be is refused" {
    start_waiting "$WORKLOADS/spans" 1 wait
    assert_refused 1 "--span x: no selected process has the function 'snooze'" gc -p "$PID" --span x=snooze,return
    for text in x x=a =a,b x=a,b,c x=p:a,return x=a:b:c:d,e; do
        assert_refused 2 "--span cannot be '$text'" gc -p "$PID" --span "$text"
    done
    assert_refused 2 "--span needs processes" gc --span x=a,b
}
