#!/bin/bash
# Many threads: the CPU for a report on each of them beside pidstat, and short-lived ones.
. "$(dirname "$0")/lib.bash"

REPORTS=${REPORTS:-4}

# cpu_ms COMMAND...: user and system time, to the end.
cpu_ms() {
    local TIMEFORMAT='%3U %3S'
    { time "$@" >"$TMP/out"; } 2>&1 | awk 'END {print ($1 + $2) * 1000}'
}

tidemark_reports() {
    "$TIDEMARK" stat -f json -p "$PID" -d "$1"
}

pidstat_reports() {
    pidstat -t -u -w -p "$PID" 1 "$1"
}

# per_report FUNCTION: a run of one report is taken off a longer one, which leaves out start-up.
per_report() {
    awk -v one="$(cpu_ms "$1" 1)" -v more="$(cpu_ms "$1" $((REPORTS + 1)))" -v reports="$REPORTS" \
        'BEGIN {printf "%.1f\n", (more - one) / reports}'
}

echo "CPU for each report"
for count in 2500 10000; do
    start_actors "idle:crowd=$((count - 22))" busy{1..20}:loop,sleep=5,repeat
    ours=$(per_report tidemark_reports)
    echo "  $count threads: stat -f json $ours ms, with $(($(grep -c '"thread"' "$TMP/out") / (REPORTS + 1))) records"
    if ((count == 10000)); then
        awk -v ours="$ours" -v peer="$(per_report pidstat_reports)" 'BEGIN {
            printf "  pidstat -t -u -w %.1f ms: %.0fx (target: at least 20)\n", peer, peer / ours}'
    fi
    end_process "$PID"
done

has_finished() {
    (($(grep -c '"end"' "$TMP/actors") == 2))
}

echo "Short-lived threads, made as fast as two CPUs can (target: none missed at 50,000 a second)"
for count in 100000 400000; do
    start_actors "a:cpu=0,gate,mark=go,churn=$((count / 2)),mark=end" \
        "b:cpu=$LAST_CPU,gate,mark=go,churn=$((count / 2)),mark=end"
    start_tracer '$TIDEMARK stat -f json -i 0 --by process -o $TMP/counted -p '"$PID"
    counter=$TRACER
    start_tracer '$TIDEMARK stat -f json -p '"$PID"
    cpu=$(cpu_ns "$TRACER")
    kill -USR1 "$PID"
    PATIENCE=120 wait_until has_finished
    sleep 1.1
    cpu=$(($(cpu_ns "$TRACER") - cpu)) peak=$(status_kb "$TRACER" VmHWM)
    stop_tracer
    rate=$(jq -s "map(select(.mark == \"go\" or .mark == \"end\").ts) | $count * 1e9 / (max - min) | round" "$TMP/actors")
    # One report gives an exact count: with several, a thread that spans two has two records.
    kill -INT "$counter"
    wait "$counter"
    seen=$(jq 'select(.type == "process").threads - 3' "$TMP/counted")
    echo "  $count at $rate a second: $seen counted, $(tail -n 1 "$TMP/tracer.out" | jq .lost) lost," \
        "$((cpu / count)) ns of tracer CPU each, peak $peak KiB"
    end_process "$PID"
done
