# shellcheck shell=bash disable=SC2034 # the variables are for the benchmarks
# Timing one command. Source it after lib.bash.

# best_of RUNS COMMAND...: runs the program with its output discarded, and sets the least of each
# figure: $WALL_MS, $CPU_MS (user and system, of its children too) and $PEAK_MB (resident). A failure
# ends the benchmark.
best_of() {
    local run wall user system cpu mb TIMEFORMAT='%3R %3U %3S'
    for ((run = 0; run < $1; run++)); do
        # The shell's timer has milliseconds, and only time(1) has the memory.
        { time /usr/bin/time -o "$TMP/timing.kb" -f %M "${@:2}" >/dev/null 2>"$TMP/timing.err"; } \
            2>"$TMP/timing" || die "${*:2}: $(tail -n 5 "$TMP/timing.err")"
        read -r wall user system <"$TMP/timing"
        wall=$((10#${wall/./}))
        cpu=$((10#${user/./} + 10#${system/./}))
        mb=$((($(<"$TMP/timing.kb") + 512) / 1024))
        WALL_MS=$((run && WALL_MS < wall ? WALL_MS : wall))
        CPU_MS=$((run && CPU_MS < cpu ? CPU_MS : cpu))
        PEAK_MB=$((run && PEAK_MB < mb ? PEAK_MB : mb))
    done
}
