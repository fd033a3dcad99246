#!/bin/bash
# The design's two ideas on two CPUs: bit-reversed against plain bitmap indexes, and per-CPU against
# shared atomic counters. Each is timed inside one switch hook, less the cost of the timing.
. "$(dirname "$0")/lib.bash"

((LAST_CPU > 0)) || die "this needs two CPUs"

# measure TITLE ACTOR...
measure() {
    local round
    spawn "$WORKLOADS/actors" "${@:2}" >/dev/null
    for ((round = 0; round < ${ROUNDS:-7}; round++)); do
        "$BUILD/tests/bench/variants" 500
    done | jq -rs --arg title "$1" '
        def median: sort | .[length / 2 | floor];
        def tenths: . * 10 | round / 10;
        def line($name; f): map(f - .nothing)
            | "  \($name) \(median | tenths) ns (\(min | tenths) to \(max | tenths))";
        "\($title): \(map(.switches) | median) switches and \(map(.forks) | median) new threads a second",
        line("two bits, plain index:        "; .plain),
        line("two bits, reversed index:     "; .reversed),
        line("two counters, per CPU:        "; .per_cpu),
        line("two counters, shared, atomic: "; .atomic)'
    kill "$PID"
    wait "$PID" || true
}

pairs=('a:cpu=0,loop,post=0,take=1,repeat' 'b:cpu=0,loop,take=0,post=1,repeat'
    'c:cpu=1,loop,post=2,take=3,repeat' 'd:cpu=1,loop,take=2,post=3,repeat')
churn=('e:cpu=0,loop,churn=1000,repeat' 'f:cpu=1,loop,churn=1000,repeat')

measure 'Long-lived threads' "${pairs[@]}"
measure 'Long-lived threads beside churn' "${pairs[@]}" "${churn[@]}"
measure 'Churn alone' "${churn[@]}"
