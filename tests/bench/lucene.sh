#!/bin/bash
# Lucene under `profile` and under Flight Recorder's "profile" settings, on JDK 17 and each of
# $TIDEMARK_JDKS: what each sees in the same run, and then what each costs.
# PARTS='frames slowdown' chooses; $SAMPLED is the rounds of Lucene that are profiled.
. "$(dirname "$0")/lib.bash"

IFS=: read -ra JDKS <<<"${JDKS:-$(echo /usr/lib/jvm/java-17-openjdk-*)${TIDEMARK_JDKS:+:$TIDEMARK_JDKS}}"

# ask COMMAND: prints the workload's answer.
ask() {
    local answer
    echo "$1" >&"$ASK"
    read -r -t 120 answer <&"$ANSWER"
    echo "$answer"
}

start_lucene() {
    mkfifo "$TMP/ask" "$TMP/answer"
    exec {ASK}<>"$TMP/ask" {ANSWER}<>"$TMP/answer"
    rm "$TMP/ask" "$TMP/answer"
    spawn "$1/bin/java" -Xlog:disable -cp "$WORKLOADS/java:$WORKLOADS/java/*" workloads.Lucene \
        <&"$ASK" >&"$ANSWER"
    JVM=$PID
    read -r -t 60 _ <&"$ANSWER"
    "$1/bin/java" --version | sed -n 1p
}

stop_lucene() {
    kill "$JVM"
    wait "$JVM" || true
}

# Both profilers watch the same rounds, from a JVM that has compiled next to nothing yet.
compare_frames() {
    ask "jfr=$TMP/lucene.jfr" >/dev/null
    start_tracer "$TIDEMARK profile -f json -F 999 -p $JVM"
    ask "rounds=${SAMPLED:-20}" >/dev/null
    stop_tracer
    ask jfr-stop >/dev/null
    "$1/bin/jfr" print --json --events jdk.ExecutionSample --stack-depth 1 "$TMP/lucene.jfr" \
        >"$TMP/jfr.json"
    jq -r -s -L "$BENCHMARKS/../system" --slurpfile jfr "$TMP/jfr.json" \
        -f "$BENCHMARKS/lucene.jq" "$TMP/tracer.out"
}

rounds_an_hour() {
    echo $((3600 * 10 ** 9 / $(ask rounds=1)))
}

jfr_cpu_ns() {
    grep -l '^JFR' /proc/"$JVM"/task/*/comm | sed 's/comm$/schedstat/' | xargs cat |
        awk '{ns += $1} END {printf "%.0f\n", ns}'
}

# measure NAME BEFORE CPU_COMMAND...: the start of a line of $TMP/rounds, and its end.
measure() {
    local cpu start figure
    cpu=$("${@:3}") start=${EPOCHREALTIME/./}
    figure=$(rounds_an_hour)
    LINE_START="$1"$'\t'"$figure"$'\t'"$2"
    LINE_END="$(($("${@:3}") - cpu))"$'\t'"$((${EPOCHREALTIME/./} - start))"
}

# As `compare`, which cannot start a profiler that lives inside the workload. What either does when
# it starts is left out, by a round that is not measured.
compare_slowdown() {
    local round name figure
    : >"$TMP/rounds"
    ask "jfr=$TMP/lucene.jfr" >/dev/null
    ask "rounds=${WARM_UP:-15}" >/dev/null
    ask jfr-stop >/dev/null
    figure=$(rounds_an_hour)
    for ((round = 0; round < ${ROUNDS:-11}; round++)); do
        for name in profile 'profile -F 9999' JFR; do
            if [ "$name" = JFR ]; then
                ask "jfr=$TMP/lucene.jfr" >/dev/null
                ask rounds=1 >/dev/null
                measure "$name" "$figure" jfr_cpu_ns
                ask jfr-stop >/dev/null
            else
                start_tracer "$TIDEMARK $name -f folded -p $JVM"
                ask rounds=1 >/dev/null
                measure "$name" "$figure" cpu_ns "$TRACER"
                stop_tracer
            fi
            figure=$(rounds_an_hour)
            printf '%s\t%s\t%s\n' "$LINE_START" "$figure" "$LINE_END" >>"$TMP/rounds"
        done
    done
    echo "Percent of Lucene's throughput lost (target: under 1, and not above JFR's)"
    summarize lost
}

if [[ ${PARTS:-frames} == *frames* ]]; then
    for jdk in "${JDKS[@]}"; do
        start_lucene "$jdk"
        compare_frames "$jdk"
        stop_lucene
    done
fi
if [[ ${PARTS:-slowdown} == *slowdown* ]]; then
    start_lucene "${JDKS[0]}"
    compare_slowdown
    stop_lucene
fi
