#!/bin/bash
# `trace` and `why`: cost beside runqslower and perf, the speed of each format, and the lag.
. "$(dirname "$0")/lib.bash"

PERF_RECORD="$WITH_TRACEFS perf record -a -e sched:sched_switch -e sched:sched_waking"

# measure COMMAND...: the fewest milliseconds of three runs, and the peak memory in MB.
measure() {
    local start
    for _ in 1 2 3; do
        start=${EPOCHREALTIME/./}
        /usr/bin/time -o "$TMP/kb" -f %M "$@" >/dev/null 2>"$TMP/err" || die "$*: $(<"$TMP/err")"
        echo $(((${EPOCHREALTIME/./} - start) / 1000)) $(($(<"$TMP/kb") / 1024))
    done | sort -n | sed -n 1p
}

# reading NAME COMMAND...: both record one run of the command, and read it back.
reading() {
    local ours peer ms mb options
    start_tracer "$TIDEMARK record -o $TMP/run.tmk"
    ours=$TRACER
    start_tracer "$PERF_RECORD -m 64M -o $TMP/perf.data"
    "${@:2}" >/dev/null
    stop_tracer
    TRACER=$ours stop_tracer
    echo
    echo "$1: $("$TIDEMARK" trace -r "$TMP/run.tmk" | grep -c ' switch ') switches"
    read -r peer mb < <(measure perf sched timehist -i "$TMP/perf.data")
    printf '%-22s %6d ms %5d MB\n' 'perf sched timehist' "$peer" "$mb"
    for options in 'trace -f '{text,json,csv,dat,perfetto} why; do
        # shellcheck disable=SC2086 # several words
        read -r ms mb < <(measure "$TIDEMARK" $options -r "$TMP/run.tmk")
        awk -v name="$options" -v ms="$ms" -v mb="$mb" -v peer="$peer" \
            'BEGIN {printf "%-22s %6d ms %5d MB %6.1fx faster\n", name, ms, mb, peer / ms}'
    done
    rm "$TMP/perf.data"
}

# From each event to the moment that a reader of the pipe has it, with nothing else selected.
lag() {
    "$TIDEMARK" trace -f json -- "$WORKLOADS/actors" lone:loop,sleep=73,repeat=40,quit 2>/dev/null |
        python3 -c 'import json, sys, time
lags = sorted((time.monotonic_ns() - json.loads(line)["ts"]) / 1e6 for line in sys.stdin if "lone" in line)
print("\nLag of the output: median %.0f ms, most %.0f ms (target: at most 200)" % (lags[len(lags) // 2], lags[-1]))'
}

cost() {
    contender 'trace --min-wait 10ms' '$TIDEMARK trace -f json --min-wait 10ms'
    contender 'runqslower 10000' 'runqslower 10000'
    contender 'why' '$TIDEMARK why'
    contender 'perf record' "$PERF_RECORD -B -N -o \$TMP/perf.data"
    ROUNDS=${ROUNDS:-5} compare_switch_cost
    ratio 'runqslower 10000' 'trace --min-wait 10ms'
    ratio 'perf record' 'why'
}

for part in ${PARTS:-cost reading lag}; do
    if [ "$part" = reading ]; then
        [ -n "${TARGET:-}" ] || start_pingpong
        ROUND_MS=1500 reading 'Two threads on one CPU' ns_per_switch
        reading '400 processes on all CPUs' stress-ng --quiet --switch 200 --timeout 2
    else
        "$part"
    fi
done
