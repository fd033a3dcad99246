#!/bin/bash
# Memory and seeking in a simulated recording of 100 million events, whose threads run at random.
. "$(dirname "$0")/lib.bash"

# measure ARG...: prints the seconds and megabytes of a run of tidemark.
measure() {
    local start=${EPOCHREALTIME/./}
    command time -f %M -o "$TMP/peak" "$TIDEMARK" "$@" >/dev/null
    awk -v us=$((${EPOCHREALTIME/./} - start)) '{print us / 1e6, $1 * 1024 / 1e6}' "$TMP/peak"
}

# case_of EVENTS THREADS
case_of() {
    local file=$TMP/run.tmk part
    "$BUILD/tests/bench/simulated" "$file" "$1" "$2"
    echo "$1 events of $2 threads, in $(($(stat -c %s "$file") / 1000000)) MB"
    measure stat -r "$file" | awk -v events="$1" '{
        printf "  stat -r: %.2f s, %.0f ns an event, %.1f MB\n", $1, $1 * 1e9 / events, $2}'
    # An event takes 2 us on average.
    for ((part = 1; part < 20; part++)); do
        measure trace -r "$file" --from "+$(($1 * part / 10))us" -d 1us
    done | sort -n | awk '{ms[NR] = $1 * 1000} END {
        printf "  --from, at %d points: median %.0f ms, slowest %.0f ms\n", NR, ms[(NR + 1) / 2], ms[NR]}'
}

case_of "${EVENTS:-100000000}" 1000
echo "  targets: under 100 MB, and under 100 ms"
case_of 10000000 100000
