#!/bin/bash
# `record` beside `perf record` in a switch storm: cost, size, and the speed of reading back.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/timing.bash"

PERF_RECORD="$WITH_TRACEFS perf record -a -e sched:sched_switch -e sched:sched_waking"

# row NAME OURS THEIRS [NOTE]
row() {
    awk -v name="$1" -v ours="$2" -v theirs="$3" -v note="${4:-}" 'BEGIN {
        printf "%-46s %9.1f %9.1f %7.1fx  %s\n", name, ours, theirs, theirs / ours, note
    }'
}

# reading PERF_COMMAND NOTE COMMAND...: each of our commands, with its options, beside one of perf's.
reading() {
    local theirs command
    best_of 3 perf sched "$1" -i "$TMP/perf.data"
    theirs=$WALL_MS
    echo "perf sched $1 takes $PEAK_MB MB"
    for command in "${@:3}"; do
        # shellcheck disable=SC2086 # several words
        best_of 3 "$TIDEMARK" $command -r "$TMP/run.tmk"
        row "  $command -r, in $PEAK_MB MB (ms)" "$WALL_MS" "$theirs" "$2"
    done
}

# beside_perf NAME COMMAND...: both record the same run of the command.
beside_perf() {
    local ours switches
    start_tracer "$TIDEMARK record -o $TMP/run.tmk"
    ours=$TRACER
    start_tracer "$PERF_RECORD -m 64M -o $TMP/perf.data"
    "${@:2}" >/dev/null
    stop_tracer
    TRACER=$ours stop_tracer
    "$TIDEMARK" stat -r "$TMP/run.tmk" --by system -f json >"$TMP/totals"
    switches=$(jq 'select(.type == "system") | .voluntary + .involuntary' "$TMP/totals")
    echo
    echo "$1: $switches switches, $(jq 'select(.type == "end").lost' "$TMP/totals") events lost"
    printf '%-46s %9s %9s\n' '' tidemark perf
    row 'Bytes a switch' "$(stat -c %s "$TMP/run.tmk" | awk -v n="$switches" '{print $1 / n}')" \
        "$(stat -c %s "$TMP/perf.data" | awk -v n="$switches" '{print $1 / n}')" 'at least 15'
    reading latency 'at least 5' stat
    reading timehist 'at least 3' trace
    reading timehist '' 'trace -f '{json,csv,dat,perfetto} why
    rm "$TMP/perf.data"
}

contender 'record' '$TIDEMARK record -o $TMP/run.tmk'
contender 'record --last 1s' '$TIDEMARK record -o $TMP/run.tmk --last 1s --trigger wait\>1s'
contender 'perf record' "$PERF_RECORD -B -N -o \$TMP/perf.data"
ROUNDS=${ROUNDS:-7} compare_switch_cost
ratio 'perf record' 'record' 'target: at least 4'

if [ -z "${COST_ONLY:-}" ]; then
    ROUND_MS=1500 beside_perf 'Two threads on one CPU' ns_per_switch
    beside_perf '400 processes on all CPUs' stress-ng --quiet --switch 200 --timeout 2
fi
