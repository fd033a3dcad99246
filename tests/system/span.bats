#!/usr/bin/env bats
# Spans of a program's own probes and functions. The truth is its own clock.

load helpers
load gc

SPANS=(--span 'job=demo:job__begin,demo:job__end' --span 'nap=nap,return' --span 'descend=descend,descend')

assert_spans() {
    # shellcheck disable=SC2016 # for jq
    assert_json "$OUT" 'well_formed,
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
    assert_json "$OUT" 'of("op") | (length | equals(1)), .[].dur_ns >= 2e6'
}

has_span() {
    grep -q '"kind":"span"' "$OUT"
}

@test "a span in a library of a process that starts later" {
    # shellcheck disable=SC2016 # for the inner shell
    start_tracer trace -f json --span sleep=libc.so:clock_nanosleep,return -- \
        sh -c '"$0" 100000 >/dev/null; :' "$WORKLOADS/spans"
    # It outlives the shell, which is all that tidemark ends.
    defer kill -KILL -- "-$TRACER"
    wait_until has_span
    stop_tracer
    assert_json "$OUT" 'of("op")[] | .name == "sleep" and .dur_ns >= 2e6'
}

@test "without the privilege to probe, the message names it" {
    is_sanitized && skip "the leak checker needs to trace its own process"
    start_waiting "$WORKLOADS/spans" 1 wait
    run -1 setpriv --reuid=65534 --inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon \
        /dev/stdin gc -p "$PID" --span nap=nap,return <"$TIDEMARK"
    [[ ${lines[0]} == *"cannot put probes on process $PID"*CAP_SYS_PTRACE ]]
}

@test "a span that cannot be is refused" {
    start_waiting "$WORKLOADS/spans" 1 wait
    assert_refused 1 "--span x: no selected process has the function 'snooze'" gc -p "$PID" --span x=snooze,return
    for text in x x=a =a,b x=a,b,c x=p:a,return x=a:b:c:d,e; do
        assert_refused 2 "--span cannot be '$text'" gc -p "$PID" --span "$text"
    done
    assert_refused 2 "--span needs processes" gc --span x=a,b
}
