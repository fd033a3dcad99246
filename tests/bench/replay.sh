#!/bin/bash
# Memory and seeking in a simulated recording of 100 million events, whose threads run at random.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/timing.bash"

# case_of EVENTS THREADS
case_of() {
    local file=$TMP/run.tmk part
    "$BUILD/tests/bench/simulated" "$file" "$1" "$2"
    echo "$1 events of $2 threads, in $(($(stat -c %s "$file") / 1000000)) MB"
    best_of 1 "$TIDEMARK" stat -r "$file"
    echo "  stat -r: $WALL_MS ms, $((WALL_MS * 1000000 / $1)) ns an event, $PEAK_MB MB"
    # An event takes 2 us on average.
    for ((part = 1; part < 20; part++)); do
        best_of 1 "$TIDEMARK" trace -r "$file" --from "+$(($1 * part / 10))us" -d 1us
        echo "$WALL_MS"
    done | sort -n | awk '{ms[NR] = $1} END {
        printf "  --from, at %d points: median %.0f ms, slowest %.0f ms\n", NR, ms[(NR + 1) / 2], ms[NR]}'
}

case_of "${EVENTS:-100000000}" 1000
echo "  targets: under 100 MB, and under 100 ms"
case_of 10000000 100000
