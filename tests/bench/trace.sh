#!/bin/bash
# `trace` and `why`: cost beside runqslower and perf, and the lag. record.sh times them with -r.
. "$(dirname "$0")/lib.bash"

PERF_RECORD="$WITH_TRACEFS perf record -a -e sched:sched_switch -e sched:sched_waking"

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

for part in ${PARTS:-cost lag}; do
    "$part"
done
