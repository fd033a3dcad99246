#!/bin/bash
# `record` beside `perf record` in a switch storm: cost, size, and the speed of reading back.
. "$(dirname "$0")/lib.bash"

PERF_RECORD="perf record -a -e sched:sched_switch -e sched:sched_waking"

# milliseconds COMMAND_LINE: the best of three runs.
milliseconds() {
    local start
    for _ in 1 2 3; do
        start=${EPOCHREALTIME/./}
        eval "$1" >/dev/null 2>"$TMP/err" || die "$1: $(<"$TMP/err")"
        echo $((${EPOCHREALTIME/./} - start))
    done | sort -n | awk 'NR == 1 {printf "%.1f", $1 / 1000}'
}

# row NAME OURS THEIRS TARGET
row() {
    awk -v name="$1" -v ours="$2" -v theirs="$3" -v target="$4" 'BEGIN {
        printf "%-42s %9.1f %9.1f %7.1fx  at least %s\n", name, ours, theirs, theirs / ours, target
    }'
}

# beside_perf NAME COMMAND...: both record the same run of the command.
beside_perf() {
    local ours switches
    start_tracer "$TIDEMARK record -o $TMP/run.tmk"
    ours=$TRACER
    start_tracer "$WITH_TRACEFS $PERF_RECORD -m 64M -o $TMP/perf.data"
    "${@:2}" >/dev/null
    stop_tracer
    TRACER=$ours stop_tracer
    "$TIDEMARK" stat -r "$TMP/run.tmk" --by system -f json >"$TMP/totals"
    switches=$(jq 'select(.type == "system") | .voluntary + .involuntary' "$TMP/totals")
    echo
    echo "$1: $switches switches, $(jq 'select(.type == "end").lost' "$TMP/totals") events lost"
    printf '%-42s %9s %9s\n' '' tidemark perf
    row 'Bytes a switch' "$(stat -c %s "$TMP/run.tmk" | awk -v n="$switches" '{print $1 / n}')" \
        "$(stat -c %s "$TMP/perf.data" | awk -v n="$switches" '{print $1 / n}')" 15
    row 'stat -r, perf sched latency (ms)' "$(milliseconds "$TIDEMARK stat -r $TMP/run.tmk")" \
        "$(milliseconds "perf sched latency -i $TMP/perf.data")" 5
    row 'trace -r, perf sched timehist (ms)' "$(milliseconds "$TIDEMARK trace -r $TMP/run.tmk")" \
        "$(milliseconds "perf sched timehist -i $TMP/perf.data")" 3
    rm "$TMP/perf.data"
}

contender 'record' '$TIDEMARK record -o $TMP/run.tmk'
contender 'record --last 1s' '$TIDEMARK record -o $TMP/run.tmk --last 1s --trigger wait\>1s'
contender 'perf record' "$WITH_TRACEFS $PERF_RECORD -B -N -o \$TMP/perf.data"
ROUNDS=${ROUNDS:-7} compare_switch_cost
ratio 'perf record' 'record' 'target: at least 4'

if [ -z "${COST_ONLY:-}" ]; then
    ROUND_MS=1500 beside_perf 'Two threads on one CPU' ns_per_switch
    beside_perf '400 processes on all CPUs' stress-ng --quiet --switch 200 --timeout 2
fi
