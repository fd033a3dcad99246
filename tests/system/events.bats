#!/usr/bin/env bats
# -e: perf events, counted for each thread.

load stat

has_pmu() {
    [ -e /sys/bus/event_source/devices/cpu ] || compgen -G '/sys/bus/event_source/devices/*/cpus' >/dev/null
}

# bats test_tags=guest
@test "page faults go to the thread that took them, and an event that the host lacks is null" {
    start_actors toucher:cpu=0,gate,touch=10000,mark=end neighbour:cpu=0,spin
    start_stat -p "$PID" -i 50ms -e cycles,page-faults
    open_gate
    await_mark toucher end
    stop_tracer
    expect '(records("toucher") | total(.events["page-faults"]) | between(10000; 10050)),
        (records("neighbour") | total(.events["page-faults"]) | between(0; 20))'
    if has_pmu; then
        expect 'records("toucher") | total(.events.cycles // 0) > 10000'
    else
        expect 'of("thread")[].events | has("cycles") and .cycles == null'
        grep -q cycles "$ERR"
    fi
}

@test "counted switches and CPU time agree with the scheduler's" {
    start_actors napper:cpu=0,loop,sleep=1,repeat "spinner:cpu=$CPU1,spin"
    thaw_and_trace 0.5 -i 100ms -e context-switches -e cpu-clock
    expect '(records("napper") | total(.events["context-switches"]) as $counted | summed
            | .voluntary + .involuntary | near($counted; 0.02; 2)),
        (records("spinner") | total(.events["cpu-clock"]) as $counted | summed | on_cpu | near($counted; 0.02))'
}

@test "more events than the PMU has counters are scaled" {
    has_pmu || skip "this host has no PMU"
    start_actors spinner:cpu=0,spin
    run_stat -p "$PID" -d 1 -i 0 \
        -e cycles,instructions,branches,branch-misses,cache-references,cache-misses,L1-dcache-loads,dTLB-loads
    expect 'records("spinner")[0] | .events.instructions > .events.branches, .events.branches > 0,
        (.coverage[] | values | between(0; 1))'
}
